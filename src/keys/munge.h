/* MUNGE, the daemon with which a Slurm cluster's hosts vouch for their users, vouches here for
 * public keys. A credential says: this user's process, number `id` of `job`, holds this key.
 *
 * It holds no secret, and the private key lives only as long as its process. So a credential that
 * is replayed or late gives an attacker nothing, and neither is refused: ranks on one host share a
 * parent, and a job may wait in a queue or be suspended for longer than MUNGE allows.
 *
 * A port's visitor puts a secret in place of the public key, so our copies of it are wiped. */
#ifndef EM_KEYS_MUNGE_H
#define EM_KEYS_MUNGE_H

#include "crypto/kdf.h"

#define EM_CREDENTIAL_MAX_BYTES 512 /* with the zero byte */

/* Asks this host's daemon, the one that Slurm's configuration names, for a credential that only
 * this user can read. Fails where there is no MUNGE, or Slurm does not use it. */
EM_MUST_CHECK int em_munge_vouch(char credential[EM_CREDENTIAL_MAX_BYTES], const char *job,
                                 uint32_t id, const uint8_t public_key[EM_PUBLIC_KEY_BYTES],
                                 em_error *error);

/* Gives the key, if this user made the credential for this `job` and `id`. */
EM_MUST_CHECK int em_munge_verify(uint8_t public_key[EM_PUBLIC_KEY_BYTES], const char *job,
                                  uint32_t id, const char *credential, em_error *error);

#endif
