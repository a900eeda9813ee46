/* How the parties' gateways find each other and make the channels of every lane. It makes no MPI
 * call.
 *
 * Each pair first makes one channel for the lobby. Once a party has all of those, it offers its
 * numbers of ranks and lanes there. The lanes' channels follow, and then the lobby closes. */
#ifndef EM_PRIVATE_FEDERATION_MEETING_H
#define EM_PRIVATE_FEDERATION_MEETING_H

#include "net/party/channel.h"
#include "net/party/membership.h"
#include "private/federation/failure.h"

/* So that the ranks of all parties fit in an int. */
#define EM_PARTY_RANKS_MAX (1 << 22)

/* A channel that has yet to be opened. */
typedef struct {
    int fd; /* -1 if there is none */
    em_channel_state state;
} em_connection;

typedef struct {
    int parties, lanes;
    int ranks_of[EM_PARTIES_MAX];
    em_connection *connections; /* a row of `parties` for each lane, in secret memory */
} em_meeting;

/* This party offers `ranks` and up to `lanes`, and waits `seconds` for the others. Call
 * em_meeting_end whatever it leaves in `failure`. */
void em_meet(em_meeting *meeting, const em_membership *own, int ranks, int lanes, double seconds,
             em_failure *failure);

/* Closes the connections that nobody has taken. */
void em_meeting_end(em_meeting *meeting);

#endif
