#include "mpid/fixes/out_of_memory.h"

#include <stdbool.h>

#include "job/abort.h"

void em_allocation_failed(void)
{
    static _Thread_local bool is_ending;
    if (is_ending)
        return;
    is_ending = true;
    em_out_of_memory();
}
