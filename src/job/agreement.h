/* The exchange that starts a job. Each rank connects to its children in the tree, which proves that
 * they hold its key, and passes down the settings that must agree and rank 0's fresh job value. */
#ifndef EM_JOB_AGREEMENT_H
#define EM_JOB_AGREEMENT_H

#include "crypto/aead_types.h"
#include "protocol/handshake.h"

/* Makes the start fail, naming `setting`, unless every rank gives the same `value`. Call it before
 * the device starts, each time that MPI does. Both strings are copied. */
void em_agree_on(const char *setting, const char *value);

/* Collective, and ends the job on failure. A barrier through the launcher must follow, so that no
 * rank connects under the job value before all know it. */
void em_agreement_run(uint8_t job_value[EM_JOB_VALUE_BYTES]);

/* Jobs that connect must agree too. After the run, these change the settings that they compare. */
void em_agreement_leave_out(const char *setting);
void em_agreement_clear(void);

/* The first copies the settings as a text, and the second checks another job's against them. */
#define EM_SETTINGS_TEXT_BYTES 2048
void em_agreement_describe(char text[EM_SETTINGS_TEXT_BYTES]);
EM_MUST_CHECK int em_agreement_compare(const char *text, em_error *error);

/* Ranks with different ciphers cannot shake hands, and would report a failed authentication. So
 * they first compare ciphers through the launcher: publish, wait for all, and check. A forged entry
 * can only end the job. */
void em_agreement_publish_cipher(em_aead_type cipher);
void em_agreement_check_cipher(em_aead_type cipher);

#endif
