#include "private/bfv/ring/rows.h"

#include "base/bytes.h"
#include "base/float_mode.h"
#include "private/bfv/ring/modular.h"

const em_back_end *em_back_ends(size_t *count)
{
    static const em_back_end all[] = {
        {"portable", &em_kernels_portable, &em_kernels_portable},
#ifdef __x86_64__
        {"avx2", &em_kernels_avx2_narrow, &em_kernels_avx2_wide},
        {"avx512", &em_kernels_avx512_narrow, &em_kernels_avx512_wide},
#endif
    };
    *count = 1;
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        *count = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") ? 3 : 2;
#endif
    return all;
}

static em_residues residues_of(const em_kernels *kernels, uint64_t modulus)
{
    return (em_residues){kernels, modulus, kernels->factor(1, modulus),
                         kernels->factor((1ULL << kernels->carry_bits) % modulus, modulus)};
}

em_modulus em_modulus_of(const em_back_end *back_end, uint64_t value, size_t degree,
                         uint64_t *table)
{
    em_float_mode mode = em_use_default_float_mode();
    bool narrow = value >= 16 && em_bit_length(value) <= EM_NARROW_BITS;
    em_modulus modulus = {.value = value,
                          .bits = em_bit_length(value - 1),
                          .best = residues_of(narrow ? back_end->narrow : back_end->wide, value),
                          .wide = residues_of(back_end->wide, value),
                          .roots = {.degree = degree, table, table + degree}};
    em_restore_float_mode(mode);
    return modulus;
}

static void set_root(em_modulus *modulus, size_t index, uint64_t root)
{
    em_factor factor = modulus->best.kernels->factor(root, modulus->value);
    modulus->roots.values[index] = factor.value;
    modulus->roots.ratios[index] = factor.ratio;
}

static const em_roots *roots_of(em_modulus *modulus)
{
    if (modulus->has_roots)
        return &modulus->roots;
    size_t degree = modulus->roots.degree;
    uint64_t prime = modulus->value, root = em_smallest_root(prime, degree), power = root;
    for (size_t i = 1; i < degree; i++, power = em_mod_multiply(power, root, prime))
        set_root(modulus, em_reverse_bits(i, degree), power);

    uint64_t over_degree = em_mod_inverse(degree, prime);
    set_root(modulus, 0,
             em_mod_multiply(em_mod_power(root, degree / 2, prime), over_degree, prime));
    modulus->roots.over_degree = modulus->best.kernels->factor(over_degree, prime);
    modulus->has_roots = true;
    return &modulus->roots;
}

static bool is_narrow(const em_modulus *modulus, const em_residues *residues)
{
    return residues->kernels != modulus->wide.kernels;
}

void em_row_forward(em_modulus *modulus, uint64_t *out, const uint64_t *in, int bits)
{
    /* The first butterflies reduce words up to this size. */
    if (bits > (is_narrow(modulus, &modulus->best) ? EM_NARROW_BITS : modulus->bits + 1)) {
        em_row_scale(modulus, out, in, bits, 1, modulus->roots.degree);
        in = out;
    }
    em_float_mode mode = em_use_default_float_mode();
    modulus->best.kernels->forward(&modulus->best, roots_of(modulus), out, in);
    em_restore_float_mode(mode);
}

void em_row_inverse(em_modulus *modulus, uint64_t *row)
{
    em_float_mode mode = em_use_default_float_mode();
    modulus->best.kernels->inverse(&modulus->best, roots_of(modulus), row);
    em_restore_float_mode(mode);
}

static const em_residues *residues_for(const em_modulus *modulus, int bits)
{
    return bits > EM_NARROW_BITS ? &modulus->wide : &modulus->best;
}

void em_row_scale(const em_modulus *modulus, uint64_t *out, const uint64_t *in, int bits,
                  uint64_t factor, size_t columns)
{
    const em_residues *residues = residues_for(modulus, bits);
    em_float_mode mode = em_use_default_float_mode();
    residues->kernels->scale(residues, out, in, residues->kernels->factor(factor, modulus->value),
                             columns);
    em_restore_float_mode(mode);
}

void em_row_sum(const em_modulus *modulus, uint64_t *out, em_terms terms, int bits, size_t columns)
{
    const em_residues *residues = residues_for(modulus, bits);
    int room = EM_NARROW_SUM_BITS - bits - modulus->bits;
    size_t at_once = is_narrow(modulus, residues) && room < 4 ? 1U << room : EM_TERMS_AT_ONCE;
    size_t left = terms.count;

    em_float_mode mode = em_use_default_float_mode();
    for (;;) {
        terms.count = em_min_size(left, at_once);
        residues->kernels->sum(residues, out, &terms, columns);
        if ((left -= terms.count) == 0)
            break;
        terms.plus = out;
        terms.rows += at_once;
        if (terms.others)
            terms.others += at_once;
        else
            terms.weights += at_once;
    }
    em_restore_float_mode(mode);
}
