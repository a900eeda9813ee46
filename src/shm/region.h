/* Memory that the processes of one host share, and that no access can fault on.
 *
 * It is a System V segment where that can be had. A file in /dev/shm serves where the kernel
 * refuses one, or where the processes have different IPC namespaces. A file's pages are all taken
 * at once, since a full file system would otherwise answer a later access with SIGBUS. */
#ifndef EM_SHM_REGION_H
#define EM_SHM_REGION_H

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "shm/segment.h"

typedef enum {
    EM_REGION_NONE,
    EM_REGION_PRIVATE,
    EM_REGION_SYSTEM_V,
    EM_REGION_FILE
} em_region_kind;

typedef struct {
    em_region_kind kind;
    uint32_t file_number;
    em_segment_name segment;
} em_region_name;

/* Equal in processes that can share System V segments, or 0 if it is not known. */
uintmax_t em_region_namespace(void);

/* These return zeroed memory, or NULL. The error's text follows a subject, such as "rank 3". */
void *em_region_create(em_region_kind preferred, size_t size, em_region_name *name,
                       em_error *error);
void *em_region_attach(const em_region_name *name, size_t size, em_error *error);
void em_region_detach(em_region_kind kind, void *memory, size_t size);

/* Any process may call this once nobody else will attach. */
void em_region_unlink(const em_region_name *name);

#endif
