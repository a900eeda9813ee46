/* Preloaded, it makes every file system look like NFS. */
#include <linux/magic.h>
#include <sys/vfs.h>

int statfs(const char *path, struct statfs *result)
{
    (void)path;
    *result = (struct statfs){.f_type = NFS_SUPER_MAGIC};
    return 0;
}
