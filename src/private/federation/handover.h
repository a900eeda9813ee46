/* How each lane's connections get from the gateway to the rank that holds it.
 *
 * Keys travel as MPI messages. A holder then calls the gateway once for each socket: on the same
 * host it is given the descriptor, and from another its call is joined to the socket by the
 * forwarder.
 */
#ifndef EM_PRIVATE_FEDERATION_HANDOVER_H
#define EM_PRIVATE_FEDERATION_HANDOVER_H

#include "private/federation/federation.h"
#include "private/federation/meeting.h"
#include "private/federation/settings.h"

/* Collective over the party's ranks, which all get the same `failure`. `meeting` counts on the rank
 * `gateway`. Sets the federation's own lane and its forwarder. */
void em_hand_over(em_federation *federation, int gateway, em_meeting *meeting,
                  const em_federation_settings *settings, em_failure *failure);

#endif
