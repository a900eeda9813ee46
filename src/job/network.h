/* This rank's network. */
#ifndef EM_JOB_NETWORK_H
#define EM_JOB_NETWORK_H

#include "net/net.h"

/* NULL outside MPI, and in a job of one rank that has met no other job. */
extern em_net *em_network;

#endif
