#ifndef EM_FIXES_ATTRIBUTES_H
#define EM_FIXES_ATTRIBUTES_H

#include "job/mpich.h"

/* Deletes all of an object's attributes, newest first, and returns the first callback's error.
 * A callback may read, set and delete the object's other attributes. */
int em_delete_attributes(int handle, MPIR_Attribute **list);

/* For the end of a round. Errors are dropped, as MPICH does. */
void em_delete_attributes_of_named_types(void);

#endif
