#include "private/bfv/scheme/context.h"

#include <stdlib.h>
#include <strings.h>

#include "crypto/secret.h"
#include "private/bfv/ring/modular.h"
#include "private/bfv/scheme/routes.h"
#include "private/bfv/scheme/state.h"

#define KERNELS_VARIABLE "EMPICH_BFV_KERNELS"
#define OWN_PRIME_BITS 49 /* the largest at which sums in doubles take the most terms */

_Static_assert(EM_BFV_MAX_PRIMES <= EM_MAX_BASE, "a conversion must hold all primes");

static const em_back_end *choose_back_end(em_error *error)
{
    size_t count;
    const em_back_end *usable = em_back_ends(&count), *best = &usable[count - 1];
    const char *wanted = getenv(KERNELS_VARIABLE);
    if (!wanted || !*wanted)
        return best;
    for (size_t i = 0; i < count; i++)
        if (strcasecmp(wanted, usable[i].name) == 0)
            return &usable[i];
    em_fail(error,
            KERNELS_VARIABLE " is '%.40s', but this processor has no such kernels: unset it to get "
                             "the fastest, '%s'",
            wanted, best->name);
    return NULL;
}

/* Lists Q's primes and then P's, and returns their number. A rescaled product is within t n Q / 2
 * of 0. With P above 2 t n Q, that is far enough from P/2 to contract exactly. */
static size_t list_product_primes(const em_bfv_parameters *parameters, uint64_t *primes)
{
    size_t k = em_bfv_data_primes(parameters), count = k;
    int needed = em_bfv_modulus_bits(parameters, k) + em_bit_length(parameters->plain_modulus) +
                 em_bit_length(parameters->degree);
    for (size_t i = 0; i < k; i++)
        primes[i] = parameters->primes[i];
    /* As few as will do, and then as short, since their rows travel between hosts. */
    int own_primes = needed / OWN_PRIME_BITS + 1, own_bits = needed / own_primes + 1;
    for (uint64_t prime = 1ULL << own_bits; em_product_bits(primes + k, count - k) <= needed;) {
        prime = em_prime_below(prime, parameters->degree);
        if (!em_is_among(prime, primes, k))
            primes[count++] = prime;
    }
    return count;
}

static size_t tile_words(const em_bfv *bfv)
{
    return (bfv->product_rows + 1) * EM_TILE_COLUMNS;
}

static size_t secret_bytes(const em_bfv *bfv)
{
    size_t rows = 2 * bfv->parameters.prime_count + EM_BFV_SPARE_ROWS;
    return (tile_words(bfv) + rows * bfv->n) * sizeof(uint64_t);
}

static bool reserve_memory(em_bfv *bfv)
{
    size_t n = bfv->n, k = bfv->k, columns = bfv->repartition.columns.count;
    const struct {
        uint64_t **start;
        size_t words;
    } areas[] = {{&bfv->memory, (bfv->product_rows + 2) * 2 * n},
                 {&bfv->tile, tile_words(bfv)},
                 {&bfv->wide, EM_BFV_FACTORS * bfv->product_rows * columns},
                 {&bfv->switched, 2 * (k + 1) * columns},
                 {&bfv->digits, k * n},
                 {&bfv->rows, (k + EM_BFV_SPARE_ROWS) * n}};
    /* A line between areas keeps empty ones apart: MPI refuses one address as both buffers. */
    size_t count = sizeof areas / sizeof *areas, words = count * EM_LINE_WORDS;
    for (size_t i = 0; i < count; i++)
        words += areas[i].words;
    uint64_t *next = em_bfv_allocate(words);
    if (!next)
        return false;
    for (size_t i = 0; i < count; next += areas[i++].words + EM_LINE_WORDS)
        *areas[i].start = next;

    if (!(bfv->secret_tile = em_secret_alloc(secret_bytes(bfv))))
        return false;
    bfv->secret_rows = bfv->secret_tile + tile_words(bfv);
    return true;
}

static em_modulus modulus_of(const em_bfv *bfv, uint64_t value, size_t table)
{
    return em_modulus_of(bfv->back_end, value, bfv->n, bfv->memory + table * 2 * bfv->n);
}

static void plan(em_bfv *bfv, const uint64_t *product_primes)
{
    const em_bfv_parameters *parameters = &bfv->parameters;
    size_t rows = bfv->product_rows, last = parameters->prime_count - 1;
    for (size_t i = 0; i < rows; i++)
        bfv->moduli[i] = modulus_of(bfv, product_primes[i], i);
    bfv->switching = modulus_of(bfv, parameters->primes[last], rows);
    bfv->plain = modulus_of(bfv, parameters->plain_modulus, rows + 1);

    em_base q = {bfv->moduli, bfv->k}, p = {bfv->moduli + bfv->k, rows - bfv->k};
    em_base t = {&bfv->plain, 1};
    em_plan_extension(&bfv->extend, q, p);
    em_plan_division(&bfv->rescale, q, p, t);
    em_plan_extension(&bfv->contract, p, q);
    if (last > 0)
        em_plan_division(&bfv->drop, (em_base){&bfv->switching, 1}, q, (em_base){0});
    em_plan_extension(&bfv->lift, t, q);
    em_plan_division(&bfv->embed, t, q, q);
    em_plan_division(&bfv->extract, q, t, t);
    bfv->ternary = em_ternary_distribution();
    bfv->noise = em_noise_distribution();
}

em_bfv *em_bfv_create(const em_bfv_parameters *parameters, const em_bfv_team *team, em_error *error)
{
    const em_back_end *back_end = choose_back_end(error);
    if (!back_end || em_bfv_check_parameters(parameters, error) != 0)
        return NULL;
    em_bfv *bfv = calloc(1, sizeof *bfv);
    if (bfv) {
        uint64_t product_primes[2 * EM_MAX_BASE] = {0};
        bfv->parameters = *parameters;
        bfv->back_end = back_end;
        bfv->n = parameters->degree;
        bfv->k = em_bfv_data_primes(parameters);
        bfv->product_rows = list_product_primes(parameters, product_primes);
        if (em_repartition_init(&bfv->repartition, team, em_route_for(team), bfv->n, EM_BFV_FACTORS,
                                bfv->k) &&
            reserve_memory(bfv)) {
            plan(bfv, product_primes);
            return bfv;
        }
    }
    em_bfv_destroy(bfv);
    em_fail(error, "there is no memory for BFV at degree %zu", parameters->degree);
    return NULL;
}

void em_bfv_destroy(em_bfv *bfv)
{
    if (!bfv)
        return;
    em_secret_free(bfv->secret_tile, secret_bytes(bfv));
    em_repartition_release(&bfv->repartition);
    free(bfv->memory);
    free(bfv);
}

const char *em_bfv_kernels_name(const em_bfv *bfv)
{
    return bfv->back_end->name;
}
