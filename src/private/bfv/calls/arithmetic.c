/* The workers' calls. Vectors of one length have one layout, so their pieces match. */
#include <math.h>
#include <stdlib.h>

#include "private/bfv/calls/keys.h"
#include "private/bfv/calls/values.h"
#include "private/bfv/ring/modular.h"
#include "private/bfv/scheme/evaluate.h"

typedef enum {
    ADD,
    SUBTRACT,
    MULTIPLY,
    ADD_PLAIN,
    MULTIPLY_PLAIN,
    ADD_SCALAR,
    MULTIPLY_SCALAR
} operation;

typedef struct {
    operation operation;
    const em_vector *a, *b;
    em_values values;
    int64_t scalar;
    const uint64_t *relin_key;
} task;

static double magnitude(const em_session *session, int64_t scalar)
{
    uint64_t t = session->parameters->plain_modulus;
    return fabs((double)em_mod_centre(em_mod_signed(scalar, t), t));
}

/* Near Q/t, a multiple can be a sound ciphertext of another value, so decryption could not tell.
 * Its budget is spent by then, unless terms have cancelled. */
static void set_gain(em_vector *vector, double gain)
{
    const em_bfv_parameters *parameters = vector->session->parameters;
    vector->gain = gain;
    if (gain * (double)parameters->plain_modulus >=
        ldexp(1, em_bfv_modulus_bits(parameters, em_bfv_data_primes(parameters)) - 2))
        em_session_fail(vector->session, MPI_ERR_OTHER,
                        "sums and plain factors could have gone far beyond the noise budget. Use "
                        "smaller factors, or parameters of greater depth");
}

/* Collective. A product's rounding leaves noise that no later step can shrink. */
static double gain_of(const task *work, double norm)
{
    switch (work->operation) {
    case ADD:
    case SUBTRACT:
        return work->a->gain + work->b->gain;
    case MULTIPLY:
        return 1;
    case MULTIPLY_PLAIN:
        return work->a->gain * fmax(1, em_session_largest(work->a->session, norm));
    case MULTIPLY_SCALAR:
        return work->a->gain * fmax(1, magnitude(work->a->session, work->scalar));
    default:
        return work->a->gain;
    }
}

static em_bfv *evaluator_of(const em_vector *vector)
{
    return vector->split ? vector->session->team : vector->session->whole;
}

/* Raises `largest_norm` to that of a plaintext factor. */
static int compute_piece(const task *work, size_t piece, uint64_t *result, double *largest_norm)
{
    em_bfv *bfv = evaluator_of(work->a);
    const uint64_t *a = work->a->pieces[piece], *plaintext = work->a->session->plaintext;
    switch (work->operation) {
    case ADD:
        em_bfv_add(bfv, result, a, work->b->pieces[piece]);
        break;
    case SUBTRACT:
        em_bfv_subtract(bfv, result, a, work->b->pieces[piece]);
        break;
    case MULTIPLY:
        if (work->a == work->b)
            return em_bfv_square(bfv, result, a, work->relin_key);
        return em_bfv_multiply(bfv, result, a, work->b->pieces[piece], work->relin_key);
    case ADD_PLAIN:
        em_bfv_add_plain(bfv, result, a, plaintext);
        break;
    case MULTIPLY_PLAIN: {
        double norm = em_bfv_plaintext_norm(bfv, plaintext);
        *largest_norm = fmax(*largest_norm, norm);
        return em_bfv_multiply_plain(bfv, result, a, plaintext, norm);
    }
    case ADD_SCALAR:
        em_bfv_add_scalar(bfv, result, a, work->scalar);
        break;
    case MULTIPLY_SCALAR:
        em_bfv_multiply_scalar(bfv, result, a, work->scalar);
        break;
    }
    return MPI_SUCCESS;
}

static void bring_plaintext(const task *work, size_t piece)
{
    em_session *session = work->a->session;
    if (!work->a->split) {
        em_values_deal(work->a, work->values, piece);
        return;
    }
    if (em_session_is_first(session))
        em_values_encode(session, work->values, piece);
    MPI_Bcast(session->plaintext, (int)session->parameters->degree, MPI_UINT64_T, 0, session->comm);
}

static int compute(const char *call, const task *work, EMPICH_Bfv_vector *result)
{
    em_session *session = work->a->session;
    em_session_needs(session, result, "result");
    em_vector *made = em_vector_create(session, work->a->length);
    if (em_session_agree(session) && made) {
        double norm = 0;
        for (size_t piece = 0; piece < made->held; piece++) {
            if (work->values.plaintexts)
                bring_plaintext(work, piece);
            if (compute_piece(work, piece, made->pieces[piece], &norm) != MPI_SUCCESS)
                em_session_fail(session, MPI_ERR_OTHER, "the ranks could not exchange their parts");
        }
        set_gain(made, gain_of(work, norm));
    }
    return em_vector_finish(session, call, made, result);
}

static int with_vector(const char *call, operation what, const em_vector *a, const em_vector *b,
                       EMPICH_Bfv_vector *result)
{
    if (!em_vector_is_usable(a) || !em_vector_is_usable(b))
        return em_session_refuse_handle(call);
    task work = {what, a, .b = b};
    if (a->session != b->session)
        em_session_fail(a->session, MPI_ERR_ARG, "the vectors belong to different contexts");
    else if (a->length != b->length)
        em_session_fail(a->session, MPI_ERR_COUNT,
                        "the vectors have %zu and %zu ciphertexts, and must be equally long",
                        a->length, b->length);
    else if (what == MULTIPLY)
        work.relin_key = em_session_relin_key(a->session, a->split);
    return compute(call, &work, result);
}

static int with_values(const char *call, operation what, const em_vector *a, const int64_t *values,
                       MPI_Count count, EMPICH_Bfv_vector *result)
{
    if (!em_vector_is_usable(a))
        return em_session_refuse_handle(call);
    task work = {what, a, .values = em_values_check(a->session, values, count)};
    if (work.values.plaintexts != a->length)
        em_session_fail(a->session, MPI_ERR_COUNT,
                        "%zu values fill %zu plaintexts, but the vector has %zu ciphertexts",
                        work.values.count, work.values.plaintexts, a->length);
    return compute(call, &work, result);
}

static int with_scalar(const char *call, operation what, const em_vector *a, int64_t scalar,
                       EMPICH_Bfv_vector *result)
{
    if (!em_vector_is_usable(a))
        return em_session_refuse_handle(call);
    return compute(call, &(task){what, a, .scalar = em_session_share(a->session, scalar)}, result);
}

int EMPICH_Bfv_add(EMPICH_Bfv_vector a, EMPICH_Bfv_vector b, EMPICH_Bfv_vector *sum)
{
    return with_vector(__func__, ADD, a, b, sum);
}

int EMPICH_Bfv_subtract(EMPICH_Bfv_vector a, EMPICH_Bfv_vector b, EMPICH_Bfv_vector *difference)
{
    return with_vector(__func__, SUBTRACT, a, b, difference);
}

int EMPICH_Bfv_multiply(EMPICH_Bfv_vector a, EMPICH_Bfv_vector b, EMPICH_Bfv_vector *product)
{
    return with_vector(__func__, MULTIPLY, a, b, product);
}

int EMPICH_Bfv_add_plain(EMPICH_Bfv_vector a, const int64_t values[], MPI_Count count,
                         EMPICH_Bfv_vector *sum)
{
    return with_values(__func__, ADD_PLAIN, a, values, count, sum);
}

int EMPICH_Bfv_multiply_plain(EMPICH_Bfv_vector a, const int64_t values[], MPI_Count count,
                              EMPICH_Bfv_vector *product)
{
    return with_values(__func__, MULTIPLY_PLAIN, a, values, count, product);
}

int EMPICH_Bfv_add_scalar(EMPICH_Bfv_vector a, int64_t scalar, EMPICH_Bfv_vector *sum)
{
    return with_scalar(__func__, ADD_SCALAR, a, scalar, sum);
}

int EMPICH_Bfv_multiply_scalar(EMPICH_Bfv_vector a, int64_t scalar, EMPICH_Bfv_vector *product)
{
    return with_scalar(__func__, MULTIPLY_SCALAR, a, scalar, product);
}

/* Both vectors hold a piece of every ciphertext. `row` has room for one row of weights. Returns the
 * largest sum of a row's magnitudes. */
static double sum_rows(em_vector *sums, const em_vector *terms, const int64_t *weights,
                       int64_t *row)
{
    em_session *session = terms->session;
    double largest = 0;
    for (size_t i = 0; i < sums->length; i++) {
        if (em_session_is_first(session))
            memcpy(row, weights + i * terms->length, terms->length * sizeof *row);
        MPI_Bcast(row, (int)terms->length, MPI_INT64_T, 0, session->comm);
        em_bfv_weighted_sum(evaluator_of(terms), sums->pieces[i],
                            (const uint64_t *const *)terms->pieces, row, terms->length);
        double total = 0;
        for (size_t j = 0; j < terms->length; j++)
            total += magnitude(session, row[j]);
        largest = fmax(largest, total);
    }
    return largest;
}

/* NULL if `vector` has a piece of every ciphertext on every rank. */
static em_vector *room_to_split(const em_vector *vector)
{
    if (!vector || vector->split || vector->session->place.ranks == 1)
        return NULL;
    return em_vector_create_as(vector->session, vector->length, true);
}

/* It works on columns, so each ciphertext travels once, however many sums it is in. */
int EMPICH_Bfv_combine(EMPICH_Bfv_vector a, const int64_t weights[], MPI_Count rows,
                       EMPICH_Bfv_vector *result)
{
    if (!em_vector_is_usable(a))
        return em_session_refuse_handle(__func__);
    em_session *session = a->session;
    em_session_needs(session, result, "result");
    if (em_session_is_first(session))
        em_session_needs(session, weights, "weights");
    int64_t *row = malloc(a->length * sizeof *row);
    em_session_allocated(session, row);
    em_vector *made = em_vector_create(session, (size_t)em_session_share(session, rows));
    em_vector *terms = room_to_split(a), *sums = room_to_split(made);
    if (em_session_agree(session) && made && row) {
        if (terms)
            em_vector_rearrange(terms, a);
        set_gain(made, a->gain * sum_rows(sums ? sums : made, terms ? terms : a, weights, row));
        if (sums)
            em_vector_rearrange(made, sums);
    }
    em_vector_free(terms);
    em_vector_free(sums);
    free(row);
    return em_vector_finish(session, __func__, made, result);
}
