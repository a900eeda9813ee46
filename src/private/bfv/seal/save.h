/* The arrays of scheme/parameters.h as SEAL's objects. Finish each with em_seal_end().
 * A `seed` is what the second polynomial was expanded from, and is stored in its place. */
#ifndef EM_PRIVATE_BFV_SEAL_SAVE_H
#define EM_PRIVATE_BFV_SEAL_SAVE_H

#include "private/bfv/seal/objects.h"
#include "private/bfv/seal/writer.h"

void em_seal_save_parameters(em_seal_writer *writer, em_seal_sink sink,
                             const em_seal_format *format);
void em_seal_save_secret_key(em_seal_writer *writer, em_seal_sink sink,
                             const em_seal_format *format, const uint64_t *secret_key);
void em_seal_save_public_key(em_seal_writer *writer, em_seal_sink sink,
                             const em_seal_format *format, const uint64_t *public_key,
                             const em_seal_seed *seed);

/* Call it for each digit of the relin keys in turn. */
void em_seal_save_relin_digit(em_seal_writer *writer, em_seal_sink sink,
                              const em_seal_format *format, size_t digit,
                              const uint64_t *public_key, const em_seal_seed *seed);

/* `seed` may be NULL. */
void em_seal_save_ciphertext(em_seal_writer *writer, em_seal_sink sink,
                             const em_seal_format *format, const uint64_t *ciphertext,
                             const em_seal_seed *seed);

#endif
