#include "link/guard.h"

/* No linker option drops an entry of .init_array, and it is called before main. */
__attribute__((used, section(".init_array"))) static void (*const constructor)(void) =
    MPIX_this_program_needs_encrypted_MPICH;
