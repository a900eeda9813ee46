#include "mpid/fixes/whole_lines.h"

#include <stdio.h>
#include <stdio_ext.h>

#include "job/abort.h"

void em_write_whole_lines(void)
{
    /* The buffer is on the heap because stdout outlives this library if it is unloaded. */
    if (__fbufsize(stdout) == 1)
        setvbuf(stdout, em_alloc(BUFSIZ), _IOLBF, BUFSIZ);
}
