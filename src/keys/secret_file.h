/* Owner-only text files that hold one key: key files and identities.
 *
 *   # comments and blank lines are skipped
 *   <format's word> 1 [<name>] <key: 64 hex digits> <check: 8 hex digits>
 *
 * Any white space separates the words, letter case is free and a UTF-8 byte order mark is skipped.
 * The check is the start of em_derive_key(key, "<noun> check", name in lower case): it finds
 * damage, and tells two keys apart without revealing either. */
#ifndef EM_KEYS_SECRET_FILE_H
#define EM_KEYS_SECRET_FILE_H

#include "crypto/kdf.h"

#define EM_SECRET_FILE_MAX_BYTES 4096
#define EM_SECRET_NAME_BYTES 64 /* with the final zero */

typedef struct {
    const char *word, *other_word; /* set by EM_SECRET_FORMAT_WORD */
    const char *noun;
    const char *warning; /* a new file's first line */
    const char *command; /* that writes one */
    const char *cure_if_absent, *cure_if_irregular;
} em_secret_format;

#define EM_SECRET_FORMAT_WORD(text)                                                                \
    .word = (text), .other_word = "does not start with '" text "' in ASCII or UTF-8 text"

/* Reads a regular file that only its owner, who is this user or root, can read or write. `name` is
 * NULL if the format has none. `key` should be em_secret_alloc memory; it is zeroed on failure. No
 * message quotes the file's text. */
EM_MUST_CHECK int em_secret_file_read(const em_secret_format *format, char *name,
                                      uint8_t key[EM_KEY_BYTES], const char *path, em_error *error);

/* The parser behind em_secret_file_read. `text` need not end in a zero byte. Returns NULL, or what
 * is wrong, as a phrase such as "is empty". */
EM_MUST_CHECK const char *em_secret_file_parse(const em_secret_format *format, char *name,
                                               uint8_t key[EM_KEY_BYTES], const char *text,
                                               size_t size);

/* Writes a fresh key to a new owner-only file, making missing folders. Never overwrites. `name` is
 * "" if the format has none. `public_key` may be NULL. */
EM_MUST_CHECK int em_secret_file_create(const em_secret_format *format, const char *name,
                                        uint8_t *public_key, const char *path, em_error *error);

#endif
