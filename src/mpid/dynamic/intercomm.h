/* Makes an intercommunicator of two groups whose processes need not know each other. The leaders
 * swap their groups' cards, and pass them on. */
#ifndef EM_DYNAMIC_INTERCOMM_H
#define EM_DYNAMIC_INTERCOMM_H

#include "base/error.h"
#include "job/mpich.h"

/* How the leader reaches the other. Both functions may return em_fail(). */
typedef struct em_bridge {
    /* Called once the cards are gathered, and may be NULL. Then it sets the fields below. */
    int (*open)(struct em_bridge *bridge, em_error *error);
    int (*swap)(struct em_bridge *bridge, const void *out, size_t out_size, void *in,
                size_t in_size, em_error *error);
    const uint8_t *out_key, *in_key; /* for the cards' masks; the other's are the reverse */
    enum { EM_ANY_ORDER, EM_COMES_FIRST, EM_COMES_SECOND } order;
    int error_class; /* for its failures */
} em_bridge;

/* Collective over `comm`, and only the leader uses `bridge`. Returns an MPI error, which for a
 * failure of the bridge is the same on every rank. */
int em_introduce(MPIR_Comm *comm, int leader, em_bridge *bridge, MPIR_Comm **made);

/* An MPI error with as much of the text as MPICH keeps. */
int em_error_of(int error_class, const em_error *error);

#endif
