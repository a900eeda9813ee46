/* Rosters: who the parties are. Each has a line, in any order.
 *
 *   empich-party 1 <name> <public key: 64 hex digits> [<host>:<port>]
 *
 * Comments start with #. Letter case is free, and a line may be repeated or wrapped. */
#ifndef EM_KEYS_ROSTER_H
#define EM_KEYS_ROSTER_H

#include <stdio.h>

#include "crypto/kdf.h"

#define EM_PARTIES_MAX 256
#define EM_PARTY_NAME_BYTES 64 /* both with the final zero */
#define EM_PARTY_HOST_BYTES 256

typedef struct {
    char name[EM_PARTY_NAME_BYTES];
    uint8_t public_key[EM_PUBLIC_KEY_BYTES];
    char host[EM_PARTY_HOST_BYTES];
    int port; /* 0 if the party has no address, and so can only dial */
} em_party;

/* It holds no pointer. */
typedef struct {
    int size;
    uint8_t hash[EM_HASH_BYTES];      /* of the names and keys */
    em_party parties[EM_PARTIES_MAX]; /* in the order of their names in lower case */
} em_roster;

EM_MUST_CHECK int em_roster_read(em_roster *roster, const char *path, em_error *error);

/* The parser behind em_roster_read. `text` is what em_text_decode returned, and is cut up. */
EM_MUST_CHECK int em_roster_parse(em_roster *roster, char *text, em_error *error);

/* The number of the party that has this name in any letter case, or -1. */
int em_roster_find(const em_roster *roster, const char *name);

/* Both check `text`. An address is HOST:PORT, or [IPv6]:PORT. */
EM_MUST_CHECK int em_party_set_name(em_party *party, const char *text, em_error *error);
EM_MUST_CHECK int em_party_set_address(em_party *party, const char *text, em_error *error);

/* Writes the party's line of a roster. */
void em_party_print(const em_party *party, FILE *stream);

#endif
