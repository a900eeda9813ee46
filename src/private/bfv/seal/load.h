/* SEAL's objects as the arrays of scheme/parameters.h. Every size is compared with what the
 * parameters dictate, and every residue with its prime. Ask em_seal_fault() before using a result.
 */
#ifndef EM_PRIVATE_BFV_SEAL_LOAD_H
#define EM_PRIVATE_BFV_SEAL_LOAD_H

#include "private/bfv/seal/objects.h"
#include "private/bfv/seal/reader.h"

/* Refuses what em_bfv_check_parameters does. */
void em_seal_load_parameters(em_seal_reader *reader, em_seal_format *format);

void em_seal_load_secret_key(em_seal_reader *reader, const em_bfv_parameters *parameters,
                             uint64_t *secret_key);
void em_seal_load_public_key(em_seal_reader *reader, const em_bfv_parameters *parameters,
                             uint64_t *public_key);

/* Call it for each digit of the relin keys in turn. */
void em_seal_load_relin_digit(em_seal_reader *reader, const em_bfv_parameters *parameters,
                              size_t digit, uint64_t *public_key);

/* Returns its number of primes, or 0 after a fault. If SEAL has dropped some, their rows are 0. */
size_t em_seal_load_ciphertext(em_seal_reader *reader, const em_bfv_parameters *parameters,
                               uint64_t *ciphertext);

#endif
