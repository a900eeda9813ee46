/* Three-party secret sharing. Include <empich.h>. docs/shares.md has the costs and threat model.
 *
 * An EMPICH_Share is a vector that no party can read. It never changes, and holds one of:
 *
 *   integers     64 bits each. They wrap modulo 2^64, and compare as signed.
 *   fixed point  integers that count units of 2^-f, where f is the info key `fraction_bits` at the
 *                join (16 by default). Values must stay below 2^(62 - f) in size, and products of
 *                two such, or sums of them in a dot or matrix product, below 2^(62 - 2f).
 *   bits         strings of `width` bits each.
 *
 * Integers and fixed point mix, and give fixed point. Comparisons are exact for every integer, but
 * one that is added, subtracted, selected or converted must be below 2^(62 - f). Doubles that come
 * in are checked, and so are such integers if they are constants, or tiled or concatenated from
 * constants. Otherwise, results past these limits are wrong with no error. Operands must be equally
 * long.
 *
 * Every rank of every party makes the same calls with the same arguments in the same order, one
 * thread at a time; only those marked "local" are exempt. A difference is an error at the next call
 * that communicates. A bad argument leaves the federation usable if every party refuses it. A call
 * that fails sets its result to EMPICH_SHARE_NULL; otherwise the result is new, and must be freed.
 */
#ifndef EMPICH_SHARES_H
#define EMPICH_SHARES_H

#include <mpi.h>

#include "federation.h"

typedef struct EMPICH_Share_s *EMPICH_Share;
typedef struct EMPICH_Circuit_s *EMPICH_Circuit;

#define EMPICH_SHARE_NULL ((EMPICH_Share)0)
#define EMPICH_CIRCUIT_NULL ((EMPICH_Circuit)0)
#define EMPICH_ALL (-1)

/* Sharing and revealing */

/* Shares the `values` of party `owner`, which are read on its rank 0 alone. `type` is MPI_INT64_T,
 * MPI_DOUBLE for fixed point, or MPI_C_BOOL for bits of width 1. */
int EMPICH_Share_input(const void *values, MPI_Count count, MPI_Datatype type, int owner,
                       EMPICH_Federation federation, EMPICH_Share *share);

/* Each value takes (width + 7) / 8 bytes, the least significant first. Spare bits are ignored. */
int EMPICH_Share_input_bits(const void *values, MPI_Count count, int width, int owner,
                            EMPICH_Federation federation, EMPICH_Share *share);

/* The same for public values, which every rank of every party passes alike, spare bits too. */
int EMPICH_Share_constant(const void *values, MPI_Count count, MPI_Datatype type,
                          EMPICH_Federation federation, EMPICH_Share *share);
int EMPICH_Share_constant_bits(const void *values, MPI_Count count, int width,
                               EMPICH_Federation federation, EMPICH_Share *share);

/* Writes the whole vector, laid out as for input, on every rank of party `to` or of EMPICH_ALL.
 * The other parties' `values` are untouched, and may be NULL. */
int EMPICH_Share_reveal(EMPICH_Share share, int to, void *values);

/* Local. `type` is MPI_INT64_T, MPI_DOUBLE, or MPI_BYTE for bits; `width` is 64 for numbers. */
int EMPICH_Share_describe(EMPICH_Share share, MPI_Count *count, MPI_Datatype *type, int *width);

/* Local, and allowed after the federation has been left. A null share is ignored. */
int EMPICH_Share_free(EMPICH_Share *share);

/* Numbers. A product of two fixed-point values is rounded to one of the two nearest units. */

int EMPICH_Share_add(EMPICH_Share a, EMPICH_Share b, EMPICH_Share *sum);
int EMPICH_Share_subtract(EMPICH_Share a, EMPICH_Share b, EMPICH_Share *difference);
int EMPICH_Share_multiply(EMPICH_Share a, EMPICH_Share b, EMPICH_Share *product);

/* These two give a vector of one element. */
int EMPICH_Share_sum(EMPICH_Share a, EMPICH_Share *sum);
int EMPICH_Share_dot(EMPICH_Share a, EMPICH_Share b, EMPICH_Share *product);

/* `a` is rows x inner, `b` is inner x columns, and all matrices lie row by row. */
int EMPICH_Share_matmul(EMPICH_Share a, EMPICH_Share b, MPI_Count rows, MPI_Count inner,
                        MPI_Count columns, EMPICH_Share *product);

/* Flags are integers, 1 or 0, so they can be added and multiplied. */
int EMPICH_Share_less(EMPICH_Share a, EMPICH_Share b, EMPICH_Share *flags);
int EMPICH_Share_equal(EMPICH_Share a, EMPICH_Share b, EMPICH_Share *flags);
int EMPICH_Share_select(EMPICH_Share flags, EMPICH_Share if_true, EMPICH_Share if_false,
                        EMPICH_Share *chosen);

/* Divides integers by 2^bits and rounds down, exactly and over their whole range. */
int EMPICH_Share_truncate(EMPICH_Share a, int bits, EMPICH_Share *quotient);

/* Gives fixed point for MPI_DOUBLE, or integers, rounded down, for MPI_INT64_T. */
int EMPICH_Share_convert(EMPICH_Share a, MPI_Datatype type, EMPICH_Share *converted);

/* Bits */

int EMPICH_Share_xor(EMPICH_Share a, EMPICH_Share b, EMPICH_Share *result);
int EMPICH_Share_and(EMPICH_Share a, EMPICH_Share b, EMPICH_Share *result);
int EMPICH_Share_not(EMPICH_Share a, EMPICH_Share *result);

/* The lowest `width` bits of integers, and back, with zeros above. Widths are 1 to 64. */
int EMPICH_Share_to_bits(EMPICH_Share integers, int width, EMPICH_Share *bits);
int EMPICH_Share_from_bits(EMPICH_Share bits, EMPICH_Share *integers);

/* Rearranging vectors of any kind. Nothing is sent to other parties. */

/* Element i of the result is a[indices[i]]. The indices are public: every rank passes them. */
int EMPICH_Share_take(EMPICH_Share a, MPI_Count count, const MPI_Count indices[],
                      EMPICH_Share *taken);

/* `a`, `times` over. */
int EMPICH_Share_tile(EMPICH_Share a, MPI_Count times, EMPICH_Share *tiled);

/* The parts must be of one kind. */
int EMPICH_Share_concatenate(int count, const EMPICH_Share parts[], EMPICH_Share *whole);

/* Circuits */

/* Reads a Bristol Fashion file on rank 0. It is collective over `comm` alone. */
int EMPICH_Circuit_read(MPI_Comm comm, const char *path, EMPICH_Circuit *circuit);

/* Local. The numbers of input and output values, of the ANDs that count, and of their levels. */
int EMPICH_Circuit_describe(EMPICH_Circuit circuit, int *inputs, int *outputs, MPI_Count *ands,
                            int *depth);

/* Local. Writes each value's width. */
int EMPICH_Circuit_widths(EMPICH_Circuit circuit, int inputs[], int outputs[]);

/* Evaluates one instance for each element. There is a vector of bits for each value, of that
 * value's width, and a value's first wire is its least significant bit. */
int EMPICH_Circuit_evaluate(EMPICH_Circuit circuit, const EMPICH_Share inputs[],
                            EMPICH_Share outputs[]);

/* Local. A null circuit is ignored. */
int EMPICH_Circuit_free(EMPICH_Circuit *circuit);

#endif
