/* The actions of empich bfv. Each starts with a context that has the keys named in the options, and
 * returns whether it worked. */
#ifndef EM_TOOLS_BFV_ACTIONS_H
#define EM_TOOLS_BFV_ACTIONS_H

#include "tools/bfv/job.h"

bool em_bfv_run_keygen(em_bfv_job *job);
bool em_bfv_run_encrypt(em_bfv_job *job);
bool em_bfv_run_decrypt(em_bfv_job *job);
bool em_bfv_run_arithmetic(em_bfv_job *job);

#endif
