/* `empich info PROGRAM`. The dynamic loader, through ldd, says what it would load. */
#include "tools/cli.h"
#include "tools/info.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct {
    int encrypted, plaintext, missing;
} tally;

static bool is_file(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

/* As mpiexec does: a name with no slash is looked for in PATH, and then here. */
static bool find_program(const char *name, char path[PATH_MAX])
{
    const char *folders = strchr(name, '/') ? NULL : getenv("PATH");
    while (folders && *folders) {
        int length = (int)strcspn(folders, ":");
        int needed = snprintf(path, PATH_MAX, "%.*s/%s", length, folders, name);
        if (length > 0 && needed < PATH_MAX && is_file(path) && access(path, X_OK) == 0)
            return true;
        folders += length + (folders[length] == ':');
    }
    return snprintf(path, PATH_MAX, "%s", name) < PATH_MAX && is_file(path);
}

/* Returns ldd's output, or NULL with errno set. */
static FILE *list_libraries(char *program)
{
    FILE *list = tmpfile();
    if (!list)
        return NULL;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, fileno(list), STDOUT_FILENO);
    pid_t child = 0;
    int error = posix_spawnp(&child, "ldd", &actions, NULL, (char *[]){"ldd", "--", program, NULL},
                             environ);
    posix_spawn_file_actions_destroy(&actions);
    if (error != 0) {
        fclose(list);
        errno = error;
        return NULL;
    }
    waitpid(child, NULL, 0);
    rewind(list);
    return list;
}

/* Looks for the name of a function that only we export. Loading the library would run its code. */
static bool is_encrypted_mpich(const char *path)
{
    static const char symbol[] = "MPIX_Query_encryption_support";
    struct stat status;
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    size_t size = fstat(file, &status) == 0 ? (size_t)status.st_size : 0;
    void *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0);
    close(file);
    if (bytes == MAP_FAILED)
        return false;
    bool found = memmem(bytes, size, symbol, sizeof symbol) != NULL;
    munmap(bytes, size);
    return found;
}

/* The library that does the sending, as opposed to a language binding such as libmpifort. */
static bool is_mpi_library(const char *name)
{
    const char *const stems[] = {"libmpi.so", "libmpich.so", "libmpi_cray.so", "libmpi_ibm.so"};
    const char *slash = strrchr(name, '/');
    for (size_t i = 0; i < sizeof stems / sizeof *stems; i++)
        if (strncmp(slash ? slash + 1 : name, stems[i], strlen(stems[i])) == 0)
            return true;
    return false;
}

/* A line is "\tNAME => PATH (ADDRESS)", "\tNAME => not found" or, if preloaded, "\tPATH (ADDRESS)".
 */
static void judge_line(char *line, tally *found)
{
    char *name = line + strspn(line, "\t");
    char *address = strrchr(name, '(');
    char *arrow = strstr(name, " => ");
    const char *path = arrow ? arrow + strlen(" => ") : name;
    if (address && address > name)
        address[-1] = '\0';
    if (arrow)
        *arrow = '\0';
    if (!is_mpi_library(name))
        return;

    if (!address) {
        printf("%s: not found\n", name);
        found->missing++;
    } else if (is_encrypted_mpich(path)) {
        printf("%s: %s: Encrypted MPICH\n", name, path);
        found->encrypted++;
    } else {
        printf("%s: %s: NOT encrypted\n", name, path);
        found->plaintext++;
    }
}

static int conclude(const char *program, const tally *found)
{
    if (found->plaintext > 0)
        printf("%s would load a plaintext MPI library. Put Encrypted MPICH's lib folder first in\n"
               "LD_LIBRARY_PATH. If that changes nothing, the program has an RPATH or was built\n"
               "for an MPI other than MPICH: build it again with Encrypted MPICH's mpicc.\n",
               program);
    else if (found->missing > 0)
        printf("%s would not start. Add Encrypted MPICH's lib folder to LD_LIBRARY_PATH. If the\n"
               "missing library is another MPI's, build again with Encrypted MPICH's mpicc.\n",
               program);
    else if (found->encrypted == 0)
        printf("%s links no shared MPI library. For a script or an interpreter, name the module\n"
               "that does, such as mpi4py's MPI.*.so. Build a static program again with mpicc.\n",
               program);
    else {
        printf("%s would run encrypted.\n", program);
        return EM_EXIT_OK;
    }
    return EM_EXIT_FAILED;
}

int em_info_check_program(const char *program)
{
    char path[PATH_MAX];
    if (!find_program(program, path)) {
        fprintf(stderr, "empich info: there is no program '%s' here or in PATH\n", program);
        return EM_EXIT_FAILED;
    }
    FILE *list = list_libraries(path);
    if (!list) {
        fprintf(stderr, "empich info: cannot run ldd: %s\n", strerror(errno));
        return EM_EXIT_FAILED;
    }
    tally found = {0};
    char *line = NULL;
    size_t capacity = 0;
    while (getline(&line, &capacity, list) > 0)
        judge_line(line, &found);
    free(line);
    fclose(list);
    return conclude(path, &found);
}
