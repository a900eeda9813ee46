#ifdef HAVE_UCX
#include "net/ucx/environment.h"

#include <stdlib.h>
#include <string.h>

struct em_ucx_changes {
    em_ucx_changes *earlier;
    char *old_value; /* follows the name, or is NULL if the variable was not set */
    char name[];
};

bool em_ucx_change_variable(em_ucx_changes **changes, const char *name, const char *value)
{
    const char *old_value = getenv(name);
    size_t name_size = strlen(name) + 1, value_size = old_value ? strlen(old_value) + 1 : 0;
    em_ucx_changes *change = malloc(sizeof *change + name_size + value_size);
    if (!change)
        return false;
    memcpy(change->name, name, name_size);
    change->old_value = old_value ? memcpy(change->name + name_size, old_value, value_size) : NULL;
    change->earlier = *changes;
    *changes = change;
    return setenv(name, value, 1) == 0;
}

void em_ucx_undo_changes(em_ucx_changes **changes)
{
    for (em_ucx_changes *change; (change = *changes); free(change)) {
        if (change->old_value)
            setenv(change->name, change->old_value, 1);
        else
            unsetenv(change->name);
        *changes = change->earlier;
    }
}
#endif
