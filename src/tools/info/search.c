#include "tools/info/search.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tools/info/result.h"

static bool is_file(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

static bool find_in_path(const char *name, char path[PATH_MAX])
{
    for (const char *folder = getenv("PATH"); folder;) {
        int length = (int)strcspn(folder, ":");
        /* An empty entry is the current folder. */
        int needed = snprintf(path, PATH_MAX, "%.*s%s/%s", length, folder, length ? "" : ".", name);
        if (needed < PATH_MAX && is_file(path) && access(path, X_OK) == 0)
            return true;
        folder = folder[length] ? folder + length + 1 : NULL;
    }
    return false;
}

bool em_info_find_program(const char *name, char path[PATH_MAX])
{
    if (!strchr(name, '/') && find_in_path(name, path))
        return true;
    return snprintf(path, PATH_MAX, "%s", name) < PATH_MAX && is_file(path);
}

/* Our programs lie beside empich itself. A link to it does not count: our Debian package puts one
 * in /usr/bin, beside the system's MPI. */
static bool is_ours(const char *program)
{
    char real[PATH_MAX], empich[PATH_MAX + sizeof "/empich"];
    struct stat status;
    if (!realpath(program, real))
        return false;
    *strrchr(real, '/') = '\0';
    snprintf(empich, sizeof empich, "%s/empich", real);
    return lstat(empich, &status) == 0 && S_ISREG(status.st_mode);
}

json_object *em_info_path_warnings(void)
{
    static const char *const names[] = {"mpiexec", "mpirun", "mpicc"};
    json_object *warnings = json_object_new_array();
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        char path[PATH_MAX];
        if (find_in_path(names[i], path) && !is_ours(path))
            json_object_array_add(
                warnings,
                em_result_string("the first %s in PATH is %s, which is not Encrypted "
                                 "MPICH's; put Encrypted MPICH's bin folder first, or run "
                                 "'empich adopt' on the conda environment or venv that holds it",
                                 names[i], path));
    }
    return warnings;
}
