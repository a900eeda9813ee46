#include "job/network.h"

em_net *em_network;
