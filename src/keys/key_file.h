/* Key files: a shared secret, for launchers that cannot be trusted to carry public keys unchanged.
 *
 *   empich-key 1 <key: 64 hex digits> <check: 8 hex digits>
 *
 * They are read by the rules of keys/secret_file.h. */
#ifndef EM_KEYS_KEY_FILE_H
#define EM_KEYS_KEY_FILE_H

#include <limits.h>
#include <stdint.h>

#include "keys/secret_file.h"

#define EM_KEY_FILE_SETTING "MPIR_CVAR_ENCRYPT_KEY_FILE"

/* Gives `setting` unless it is NULL or empty, and otherwise empich/key in the user's XDG
 * configuration folder. A leading "~/" stands for the home folder. Fails if the default is on
 * a network file system that is not known to be encrypted. */
EM_MUST_CHECK int em_key_file_path(char path[PATH_MAX], const char *setting, em_error *error);

/* These three are keys/secret_file.h's, for key files. */
EM_MUST_CHECK int em_key_file_read(uint8_t key[EM_KEY_BYTES], const char *path, em_error *error);
EM_MUST_CHECK const char *em_key_file_parse(uint8_t key[EM_KEY_BYTES], const char *text,
                                            size_t size);
EM_MUST_CHECK int em_key_file_create(const char *path, em_error *error);

#endif
