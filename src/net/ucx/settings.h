/* Sets UCX up so that it can reach none of the program's memory: no registration cache or memory
 * hooks, no on-demand paging, and no TCP transport unless that is allowed. */
#ifndef EM_NET_UCX_SETTINGS_H
#define EM_NET_UCX_SETTINGS_H

#include "net/ucx/library.h"
#include "net/wire.h"

/* Also gives the size of fragment that suits the transports. Returns false if UCX refuses a setting
 * or memory runs out. */
EM_MUST_CHECK bool em_ucx_configure(ucp_config_t *config, const em_wire_options *options,
                                    size_t *fragment_bytes);

#endif
