/* Sets UCX up so that it can reach none of the program's memory: no registration cache or memory
 * hooks, no on-demand paging, and no TCP transport unless that is allowed.
 *
 * What ucp_config_modify does with a transport's setting differs between versions, and some ignore
 * it silently. So each setting goes into the environment under its fullest name, which overrides
 * every other, and is then read back as UCX's own parser sees it. */
#ifndef EM_NET_UCX_SETTINGS_H
#define EM_NET_UCX_SETTINGS_H

#include "net/ucx/environment.h"
#include "net/ucx/library.h"
#include "net/wire.h"

#define EM_UCX_RULES_MAX 32

typedef enum {
    EM_UCX_WANTED,       /* no security rests on it */
    EM_UCX_VITAL_IF_ANY, /* must read back as given, in the versions and modules that have it */
    EM_UCX_VITAL         /* must also exist */
} em_ucx_need;

typedef struct {
    em_ucx_need need;
    const char *names; /* a shell pattern, without "UCX_" */
    char *value;
} em_ucx_rule;

typedef struct {
    bool uses_tcp;
    size_t fragment_bytes; /* the size that suits the transports */
    em_ucx_rule rules[EM_UCX_RULES_MAX];
    int rule_count;
    bool is_out_of_memory;
    em_ucx_changes *changes;
} em_ucx_settings;

/* Decides them from `options` and the user's own. Call em_ucx_settings_end afterwards. */
void em_ucx_settings_choose(em_ucx_settings *settings, const em_wire_options *options);

/* Puts them in force for every module that UCX has loaded so far. Returns UCS_ERR_UNSUPPORTED and
 * sets `ignored` to a rule's names if a vital one does not read back. */
EM_MUST_CHECK ucs_status_t em_ucx_settings_impose(em_ucx_settings *settings, const char **ignored);

/* Restores the environment. A context and worker that exist keep their settings. */
void em_ucx_settings_end(em_ucx_settings *settings);

#endif
