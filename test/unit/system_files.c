/* What the key code reads from slurm.conf and from the table of mounts. */
#include <string.h>
#include <sys/sysmacros.h>

#include "../support/check.h"
#include "keys/file_system.h"
#include "keys/slurm_config.h"

static void expect_config(const char *text, bool uses_munge, const char *socket)
{
    em_slurm_config config;
    FILE *file = fmemopen((void *)text, strlen(text), "r");
    em_slurm_config_parse(&config, file);
    CHECK(config.uses_munge == uses_munge && strcmp(config.munge_socket, socket) == 0);
    CHECK(fclose(file) == 0);
}

static bool is_encrypted(const char *type, const char *options)
{
    char table[512], found[EM_FILE_SYSTEM_NAME_BYTES];
    (void)snprintf(table, sizeof table,
                   "1 0 0:70 / /safe rw - nfs4 a:/ rw,sec=krb5p\n"
                   "2 1 0:7 / /my\\040home rw shared:1 - %s a:/sec=krb5p %s\n",
                   type, options);
    FILE *file = fmemopen(table, strlen(table), "r");
    bool encrypted = em_mount_is_encrypted(file, makedev(0, 7), found);
    CHECK(strcmp(found, type) == 0 && fclose(file) == 0);
    return encrypted;
}

int main(void)
{
    expect_config("ClusterName=a\n#AuthType=auth/none\n", true, "");
    expect_config("\r\nauthtype = AUTH/MUNGE\r\n\r\nAUTHINFO=ttl=9,socket=/a/b # c\r\n", true,
                  "/a/b");
    expect_config("AuthInfo=/a/b", true, "/a/b");
    expect_config("AuthType=auth/slurm\nAuthAltTypes=auth/munge\n", false, "");

    CHECK(is_encrypted("nfs4", "rw,sec=krb5p,addr=a") && is_encrypted("nfs", "rw,xprtsec=mtls"));
    CHECK(is_encrypted("cifs", "rw,seal") && is_encrypted("fuse.sshfs", "rw"));
    CHECK(!is_encrypted("nfs4", "rw,sec=krb5i") && !is_encrypted("nfs", "rw,xprtsec=none"));
    CHECK(!is_encrypted("cifs", "rw,username=seal") && !is_encrypted("lustre", "rw,seal"));
    CHECK(!is_encrypted("newfs", "rw"));

    char type[EM_FILE_SYSTEM_NAME_BYTES];
    CHECK(em_file_system_is_private("/dev/shm/not/there/yet", type));
    CHECK(!em_file_system_is_private("/proc/not/there", type) && strcmp(type, "proc") == 0);
    return 0;
}
