/* Identity files: a party's name and private key.
 *
 *   empich-identity 1 <name> <key: 64 hex digits> <check: 8 hex digits>
 *
 * They are read by the rules of keys/secret_file.h. */
#ifndef EM_KEYS_IDENTITY_H
#define EM_KEYS_IDENTITY_H

#include "keys/roster.h"

/* It holds no pointer. Keep it in em_secret_alloc memory. */
typedef struct {
    char name[EM_PARTY_NAME_BYTES];
    uint8_t private_key[EM_KEY_BYTES];
} em_identity;

EM_MUST_CHECK int em_identity_read(em_identity *identity, const char *path, em_error *error);

/* The parser behind em_identity_read. Returns NULL, or what is wrong, as a phrase. */
EM_MUST_CHECK const char *em_identity_parse(em_identity *identity, const char *text, size_t size);

/* Writes a fresh key under `party`'s name to a new owner-only file, and sets `party`'s public key.
 * Never overwrites. */
EM_MUST_CHECK int em_identity_create(const char *path, em_party *party, em_error *error);

/* The identity's number in the roster, or em_fail() if its name or its key is not there. */
int em_identity_find(const em_identity *identity, const em_roster *roster, em_error *error);

#endif
