#include "private/bfv/scheme/partition.h"

#include <string.h>

#include "private/bfv/ring/kernels.h"

em_bfv_columns em_bfv_columns_of(size_t degree, em_bfv_place place)
{
    size_t steps = degree / EM_COLUMN_STEP, rank = place.rank;
    size_t first = steps * rank / place.ranks, end = steps * (rank + 1) / place.ranks;
    return (em_bfv_columns){first * EM_COLUMN_STEP, (end - first) * EM_COLUMN_STEP};
}

size_t em_bfv_rows_of(size_t rows, em_bfv_place place)
{
    return (rows + place.ranks - 1 - place.rank) / place.ranks;
}

size_t em_bfv_ciphertext_part_words(const em_bfv_parameters *parameters, em_bfv_place place)
{
    return 2 * em_bfv_data_primes(parameters) * em_bfv_columns_of(parameters->degree, place).count;
}

static void copy_rows(uint64_t *to, size_t to_stride, const uint64_t *from, size_t from_stride,
                      size_t rows, size_t columns)
{
    for (size_t row = 0; row < rows && columns; row++)
        memcpy(to + row * to_stride, from + row * from_stride, columns * sizeof *to);
}

void em_bfv_cut_ciphertext(const em_bfv_parameters *parameters, em_bfv_place place, uint64_t *part,
                           const uint64_t *whole)
{
    em_bfv_columns columns = em_bfv_columns_of(parameters->degree, place);
    copy_rows(part, columns.count, whole + columns.first, parameters->degree,
              2 * em_bfv_data_primes(parameters), columns.count);
}

void em_bfv_join_ciphertext(const em_bfv_parameters *parameters, em_bfv_place place,
                            uint64_t *whole, const uint64_t *part)
{
    em_bfv_columns columns = em_bfv_columns_of(parameters->degree, place);
    copy_rows(whole + columns.first, parameters->degree, part, columns.count,
              2 * em_bfv_data_primes(parameters), columns.count);
}

size_t em_bfv_key_part_words(const em_bfv_parameters *parameters, em_bfv_place place)
{
    return 2 * em_bfv_rows_of(parameters->prime_count, place) * parameters->degree;
}

void em_bfv_cut_key(const em_bfv_parameters *parameters, em_bfv_place place, uint64_t *part,
                    const uint64_t *public_key)
{
    size_t n = parameters->degree, rows = em_bfv_rows_of(parameters->prime_count, place);
    for (size_t polynomial = 0; polynomial < 2 && rows; polynomial++)
        copy_rows(part + polynomial * rows * n, n,
                  public_key + (polynomial * parameters->prime_count + place.rank) * n,
                  place.ranks * n, rows, n);
}
