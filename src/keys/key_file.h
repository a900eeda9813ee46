/* Key files: a shared secret, for launchers that cannot be trusted to carry public keys unchanged.
 *
 *   # comments and blank lines are skipped
 *   empich-key 1 <key: 64 hex digits> <check: 8 hex digits>
 *
 * Any white space separates the four words, letter case is free and a UTF-8 byte order mark is
 * skipped. The check is the start of em_derive_key(key, "key file check"): it finds damage, and
 * tells two keys apart without revealing either. */
#ifndef EM_KEYS_KEY_FILE_H
#define EM_KEYS_KEY_FILE_H

#include <limits.h>
#include <stdint.h>

#include "base/error.h"
#include "crypto/secret.h"

#define EM_KEY_FILE_SETTING "MPIR_CVAR_ENCRYPT_KEY_FILE"
#define EM_KEY_FILE_MAX_BYTES 4096

/* Gives `setting` unless it is NULL or empty, and otherwise empich/key in the user's XDG
 * configuration folder. A leading "~/" stands for the home folder. Fails if the default is on
 * a network file system that is not known to be encrypted. */
EM_MUST_CHECK int em_key_file_path(char path[PATH_MAX], const char *setting, em_error *error);

/* Reads a regular file that only its owner, who is this user or root, can read or write. `key`
 * should be em_secret_alloc memory; it is zeroed on failure. No message quotes the file's text. */
EM_MUST_CHECK int em_key_file_read(uint8_t key[EM_KEY_BYTES], const char *path, em_error *error);

/* The parser behind em_key_file_read. `text` need not end in a zero byte. Returns NULL, or what is
 * wrong, as a phrase such as "is empty". */
EM_MUST_CHECK const char *em_key_file_parse(uint8_t key[EM_KEY_BYTES], const char *text,
                                            size_t size);

/* Writes a fresh key to a new owner-only file, making missing folders. Never overwrites. */
EM_MUST_CHECK int em_key_file_create(const char *path, em_error *error);

#endif
