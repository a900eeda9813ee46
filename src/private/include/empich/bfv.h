/* Computing on ciphertext with the BFV scheme. Include <empich.h>.
 *
 * A vector is a row of ciphertexts, spread over the ranks of a communicator. Each ciphertext holds
 * as many integers as the degree, and arithmetic is modulo the plain modulus t. Vectors never
 * change: each operation makes a new one. Files are in the format of Microsoft SEAL.
 *
 * Calls are collective unless they say otherwise, and then fail on all ranks or on none. Whatever
 * is not a handle (values, counts, weights, paths and info) is read on rank 0 only. The secret key
 * stays on rank 0. But ranks trust each other: a job with the secret key must have no untrusted
 * rank. One thread at a time may use a context and what was made from it. */
#ifndef EMPICH_BFV_H
#define EMPICH_BFV_H

#include <mpi.h>
#include <stdint.h>

typedef struct EMPICH_Bfv_context *EMPICH_Bfv;
typedef struct EMPICH_Bfv_ciphertexts *EMPICH_Bfv_vector;
typedef struct EMPICH_Bfv_input *EMPICH_Bfv_reader;
typedef struct EMPICH_Bfv_output *EMPICH_Bfv_writer;

/* Making a context. `comm` must outlive it. Parameters below 128-bit security are refused.
 *
 *   info key      values, the default first
 *   layout        auto (whole if a vector has a ciphertext for each rank), whole, split
 *   compression   zstd, zlib, none: of what is written. Parameters from a file make
 *                 that file's the default
 *   values        signed (from -t/2 to t/2), unsigned (from 0 to t - 1)
 */

/* The smallest preset for `depth` multiplications in a row, with a t of `plain_bits` bits. */
int EMPICH_Bfv_init(MPI_Comm comm, int depth, int plain_bits, MPI_Info info, EMPICH_Bfv *bfv);

/* Primes of the sizes `prime_bits`, or SEAL's default ones if `primes` is 0. A `plain_modulus` of 0
 * asks for one of `plain_bits` bits. Unless t is a prime and 1 modulo twice the degree, values are
 * a polynomial's coefficients, and multiply as such. */
int EMPICH_Bfv_init_custom(MPI_Comm comm, int degree, int primes, const int prime_bits[],
                           int64_t plain_modulus, int plain_bits, MPI_Info info, EMPICH_Bfv *bfv);

int EMPICH_Bfv_init_from_file(MPI_Comm comm, const char *parameters, MPI_Info info,
                              EMPICH_Bfv *bfv);

/* Wipes the keys. Vectors, readers and writers that are left can then only be released. */
int EMPICH_Bfv_finalize(EMPICH_Bfv *bfv);

/* Local. `depth` is a cautious estimate. Any result may be NULL. */
int EMPICH_Bfv_describe(EMPICH_Bfv bfv, int *degree, int64_t *plain_modulus, int *modulus_bits,
                        int *depth);

/* Keys. A context takes each kind once. Workers need only the relinearisation keys. */

/* Makes all three kinds. */
int EMPICH_Bfv_keygen(EMPICH_Bfv bfv);

/* Only its owner may have access to a secret key's file. */
int EMPICH_Bfv_load_secret_key(EMPICH_Bfv bfv, const char *path);
int EMPICH_Bfv_load_public_key(EMPICH_Bfv bfv, const char *path);
int EMPICH_Bfv_load_relin_keys(EMPICH_Bfv bfv, const char *path);

/* These never replace a file. The last two make fresh keys from the secret key. */
int EMPICH_Bfv_save_parameters(EMPICH_Bfv bfv, const char *path);
int EMPICH_Bfv_save_secret_key(EMPICH_Bfv bfv, const char *path);
int EMPICH_Bfv_save_public_key(EMPICH_Bfv bfv, const char *path);
int EMPICH_Bfv_save_relin_keys(EMPICH_Bfv bfv, const char *path);

/* The owner's calls. */

/* Fills ciphertexts one after another, and pads the last with zeroes. With no public key it uses
 * the secret key, and the vector then takes half the room in a file. */
int EMPICH_Bfv_encrypt(EMPICH_Bfv bfv, const int64_t values[], MPI_Count count,
                       EMPICH_Bfv_vector *vector);

/* Gives rank 0 the first `count` values. Fails, and zeroes them, if a noise budget is spent.
 * Whoever computed the vector must never learn whether this worked. */
int EMPICH_Bfv_decrypt(EMPICH_Bfv_vector vector, int64_t values[], MPI_Count count);

/* How many times the noise of the noisiest ciphertext can still double. Keep it from workers too.
 */
int EMPICH_Bfv_noise_budget(EMPICH_Bfv_vector vector, int *bits);

/* Arithmetic, value by value. Two vectors must be equally long. With no slots, products and
 * scalars are those of polynomials. A call fails if sums and plain factors since the last product
 * of ciphertexts could have spent the whole noise budget. */

int EMPICH_Bfv_add(EMPICH_Bfv_vector a, EMPICH_Bfv_vector b, EMPICH_Bfv_vector *sum);
int EMPICH_Bfv_subtract(EMPICH_Bfv_vector a, EMPICH_Bfv_vector b, EMPICH_Bfv_vector *difference);

/* It relinearises, and is faster if `a` and `b` are the same vector. */
int EMPICH_Bfv_multiply(EMPICH_Bfv_vector a, EMPICH_Bfv_vector b, EMPICH_Bfv_vector *product);

/* `values` are laid out as for encryption, and must reach the last ciphertext. */
int EMPICH_Bfv_add_plain(EMPICH_Bfv_vector a, const int64_t values[], MPI_Count count,
                         EMPICH_Bfv_vector *sum);
int EMPICH_Bfv_multiply_plain(EMPICH_Bfv_vector a, const int64_t values[], MPI_Count count,
                              EMPICH_Bfv_vector *product);

int EMPICH_Bfv_add_scalar(EMPICH_Bfv_vector a, int64_t scalar, EMPICH_Bfv_vector *sum);
int EMPICH_Bfv_multiply_scalar(EMPICH_Bfv_vector a, int64_t scalar, EMPICH_Bfv_vector *product);

/* A matrix times a vector of n ciphertexts: ciphertext i of the result is the sum over j of
 * weights[i * n + j] times ciphertext j. It can also select, repeat or total ciphertexts. */
int EMPICH_Bfv_combine(EMPICH_Bfv_vector a, const int64_t weights[], MPI_Count rows,
                       EMPICH_Bfv_vector *result);

/* Local. `split` says whether every rank holds a part of each. Either result may be NULL. */
int EMPICH_Bfv_length(EMPICH_Bfv_vector vector, MPI_Count *ciphertexts, int *split);

/* Local, and allows NULL. The context keeps the memory for later vectors. */
int EMPICH_Bfv_free(EMPICH_Bfv_vector *vector);

/* Files of ciphertexts, back to back. Only rank 0 needs to see them. A file that is written gets
 * its name once it is complete, and replaces any of that name except a key or parameters. */

int EMPICH_Bfv_load(EMPICH_Bfv bfv, const char *path, EMPICH_Bfv_vector *vector);
int EMPICH_Bfv_save(EMPICH_Bfv_vector vector, const char *path);

/* The same in pieces, for files larger than memory. `ciphertexts` may be NULL. */
int EMPICH_Bfv_reader_open(EMPICH_Bfv bfv, const char *path, MPI_Count *ciphertexts,
                           EMPICH_Bfv_reader *reader);

/* Reads the next ciphertexts, at most `most`. The vector is NULL if none is left. */
int EMPICH_Bfv_read(EMPICH_Bfv_reader reader, MPI_Count most, EMPICH_Bfv_vector *vector);

/* Local, and allows NULL. */
int EMPICH_Bfv_reader_close(EMPICH_Bfv_reader *reader);

int EMPICH_Bfv_writer_open(EMPICH_Bfv bfv, const char *path, EMPICH_Bfv_writer *writer);
int EMPICH_Bfv_write(EMPICH_Bfv_writer writer, EMPICH_Bfv_vector vector);

/* Both release the writer. To discard is local, allows NULL, and leaves no file. */
int EMPICH_Bfv_writer_commit(EMPICH_Bfv_writer *writer);
int EMPICH_Bfv_writer_discard(EMPICH_Bfv_writer *writer);

#endif
