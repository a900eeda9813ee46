#include "keys/key_file.h"

#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "keys/file_system.h"

static const em_secret_format format = {
    EM_SECRET_FORMAT_WORD("empich-key"),
    .noun = "key file",
    .warning = "Encrypted MPICH key. Whoever reads it can join your jobs.",
    .command = "empich keygen",
    .cure_if_absent = "Run 'empich keygen' once, and keep the same file on every host, at its "
                      "default path or at " EM_KEY_FILE_SETTING,
    .cure_if_irregular = "Set " EM_KEY_FILE_SETTING " to a file that 'empich keygen' wrote",
};

static const char *home_folder(void)
{
    const char *home = getenv("HOME");
    if (home && *home)
        return home;
    const struct passwd *user = getpwuid(geteuid());
    return user ? user->pw_dir : NULL;
}

/* Homes are often on NFS, and nobody chose this place: a key there would cross the network. */
static int check_default_place(const char *path, em_error *error)
{
    char type[EM_FILE_SYSTEM_NAME_BYTES];
    if (em_file_system_is_private(path, type))
        return 0;
    return em_fail(
        error,
        "the default key file '%s' would be on a network file system (%s) that is not "
        "known to be encrypted, where the network could read it. Set " EM_KEY_FILE_SETTING
        " to a path on a local disk, run 'empich keygen', and copy the file to each host "
        "with 'scp -p'. A file that you name is used wherever it is",
        path, type);
}

int em_key_file_path(char path[PATH_MAX], const char *setting, em_error *error)
{
    const char *config = getenv("XDG_CONFIG_HOME");
    const char *folder = "", *rest = setting;
    if (setting && strncmp(setting, "~/", 2) == 0) {
        folder = home_folder();
        rest = setting + 1;
    } else if (!setting || !*setting) {
        bool usable = config && config[0] == '/'; /* the XDG rule: ignore a relative path */
        folder = usable ? config : home_folder();
        rest = usable ? "/empich/key" : "/.config/empich/key";
    }
    if (!folder)
        return em_fail(error, "this user has no home folder to hold a key file. "
                              "Set " EM_KEY_FILE_SETTING " to the file's full path");
    if (snprintf(path, PATH_MAX, "%s%s", folder, rest) >= PATH_MAX)
        return em_fail(error, "the key file's path is longer than %d bytes", PATH_MAX - 1);
    return setting && *setting ? 0 : check_default_place(path, error);
}

const char *em_key_file_parse(uint8_t key[EM_KEY_BYTES], const char *text, size_t size)
{
    return em_secret_file_parse(&format, NULL, key, text, size);
}

int em_key_file_read(uint8_t key[EM_KEY_BYTES], const char *path, em_error *error)
{
    return em_secret_file_read(&format, NULL, key, path, error);
}

int em_key_file_create(const char *path, em_error *error)
{
    return em_secret_file_create(&format, "", NULL, path, error);
}
