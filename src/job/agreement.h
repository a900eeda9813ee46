/* The exchange that starts a job. Each rank connects to its children in the tree, which proves that
 * they hold its key, and passes down the settings that must agree and rank 0's fresh job value. */
#ifndef EM_JOB_AGREEMENT_H
#define EM_JOB_AGREEMENT_H

#include "crypto/aead_types.h"

/* Makes the start fail, naming `setting`, unless every rank gives the same `value`. Call it before
 * the device starts, each time that MPI does. Both strings are copied. */
void em_agree_on(const char *setting, const char *value);

/* Collective, and ends the job on failure. A barrier through the launcher must follow, so that no
 * rank connects under the job value before all know it. */
void em_agreement_run(void);

/* Ranks with different ciphers cannot shake hands, and would report a failed authentication. So
 * they first compare ciphers through the launcher: publish, wait for all, and check. A forged entry
 * can only end the job. */
void em_agreement_publish_cipher(em_aead_type cipher);
void em_agreement_check_cipher(em_aead_type cipher);

#endif
