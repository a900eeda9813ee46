#include "keys/file_system.h"

#include <libgen.h>
#include <limits.h>
#include <mntent.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

/* The local kinds are listed, not the remote ones, so that an unknown kind is refused. */
static const uint32_t local_magics[] = {
    0xef53,     /* ext2, ext3, ext4 */
    0x58465342, /* xfs */
    0x9123683e, /* btrfs */
    0x2fc12fc1, /* zfs */
    0xf2f52010, /* f2fs */
    0xca451a4e, /* bcachefs */
    0x3153464a, /* jfs */
    0x52654973, /* reiserfs */
    0x01021994, /* tmpfs */
    0x858458f6, /* ramfs */
    0x794c7630, /* overlay */
    0x73717368, /* squashfs */
    0xf15f,     /* ecryptfs, which encrypts whatever lies below it */
};

static const struct {
    const char *type, *option;
} encrypted_mounts[] = {
    {"nfs", "sec=krb5p"},  {"nfs", "xprtsec=tls"},     {"nfs", "xprtsec=mtls"},
    {"nfs4", "sec=krb5p"}, {"nfs4", "xprtsec=tls"},    {"nfs4", "xprtsec=mtls"},
    {"cifs", "seal"},      {"ceph", "ms_mode=secure"}, {"smb3", "seal"},
    {"fuse.sshfs", NULL},
};

static bool is_encrypted(const char *type, char *options)
{
    for (size_t i = 0; i < COUNT(encrypted_mounts); i++) {
        const char *needed = encrypted_mounts[i].option;
        if (strcmp(type, encrypted_mounts[i].type) == 0 &&
            (!needed || hasmntopt(&(struct mntent){.mnt_opts = options}, needed)))
            return true;
    }
    return false;
}

/* A line is "ID PARENT MAJOR:MINOR ROOT PLACE ... - TYPE SOURCE OPTIONS", with spaces escaped. */
bool em_mount_is_encrypted(FILE *mounts, dev_t device, char type[EM_FILE_SYSTEM_NAME_BYTES])
{
    char wanted[32], found[32], *line = NULL;
    (void)snprintf(wanted, sizeof wanted, "%u:%u", major(device), minor(device));
    size_t capacity = 0;
    bool encrypted = false;
    while (getline(&line, &capacity, mounts) >= 0) {
        line[strcspn(line, "\n")] = '\0';
        const char *details = strstr(line, " - ");
        if (details && sscanf(line, "%*s %*s %31s", found) == 1 && strcmp(found, wanted) == 0 &&
            sscanf(details, " - %63s", type) == 1) {
            encrypted = is_encrypted(type, strrchr(line, ' ') + 1);
            break;
        }
    }
    free(line);
    return encrypted;
}

bool em_file_system_is_private(const char *path, char type[EM_FILE_SYSTEM_NAME_BYTES])
{
    (void)snprintf(type, EM_FILE_SYSTEM_NAME_BYTES, "unknown");
    char copy[PATH_MAX], *place = copy;
    (void)snprintf(copy, sizeof copy, "%s", path);
    struct stat file;
    while (stat(place, &file) != 0 && strlen(place) > 1)
        place = dirname(place);
    struct statfs kind;
    if (stat(place, &file) != 0 || statfs(place, &kind) != 0)
        return false;
    for (size_t i = 0; i < COUNT(local_magics); i++)
        if ((uint32_t)kind.f_type == local_magics[i])
            return true;

    FILE *mounts = fopen("/proc/self/mountinfo", "re");
    bool encrypted = mounts && em_mount_is_encrypted(mounts, file.st_dev, type);
    if (mounts)
        (void)fclose(mounts);
    return encrypted;
}
