/* Checks the transport's settings, which src/mpid/sealed/cvars.c declares. */
#ifndef EM_JOB_SETTINGS_H
#define EM_JOB_SETTINGS_H

#include "net/net.h"

/* Fills in the part of `config` that the settings decide. */
EM_MUST_CHECK int em_read_settings(em_net_config *config, em_error *error);

#endif
