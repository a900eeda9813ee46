#include "mpid/fixes/attributes.h"

int em_delete_attributes(int handle, MPIR_Attribute **list)
{
    int first_error = MPI_SUCCESS;
    for (MPIR_Attribute *newest; (newest = *list);) {
        int error = MPIR_Call_attr_delete(handle, newest);
        if (first_error == MPI_SUCCESS)
            first_error = error;
        MPIR_Attribute **link = list;
        while (*link != newest)
            link = &(*link)->next;
        *link = newest->next;
        int is_in_use;
        MPII_Keyval_release_ref(newest->keyval, &is_in_use);
        if (!is_in_use)
            MPIR_Handle_obj_free(&MPII_Keyval_mem, newest->keyval);
        MPID_Attr_free(newest);
    }
    return first_error;
}

void em_delete_attributes_of_named_types(void)
{
    for (int i = 0; i < MPIR_DATATYPE_N_PREDEFINED; i++) {
        MPI_Datatype handle = MPIR_Datatype_index_to_predefined[i];
        if (handle == MPI_DATATYPE_NULL)
            continue;
        MPIR_Datatype *type;
        MPIR_Datatype_get_ptr(handle, type);
        (void)em_delete_attributes(handle, &type->attributes);
    }
}
