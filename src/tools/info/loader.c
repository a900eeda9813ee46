#include "tools/info/loader.h"

#include <errno.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tools/info/binary.h"
#include "tools/info/result.h"

#define UNDEFINED "undefined symbol: "

/* Returns all that ldd prints, or NULL with errno set. */
static FILE *run_ldd(const char *program)
{
    FILE *output = tmpfile();
    if (!output)
        return NULL;
    setenv("LC_ALL", "C", 1);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, fileno(output), STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, fileno(output), STDERR_FILENO);
    char *command[] = {"ldd", "--function-relocs", "--", (char *)program, NULL};
    pid_t child = 0;
    int error = posix_spawnp(&child, "ldd", &actions, NULL, command, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (error != 0) {
        fclose(output);
        errno = error;
        return NULL;
    }
    waitpid(child, NULL, 0);
    rewind(output);
    return output;
}

/* `line` is "NAME => PATH (ADDRESS)", "NAME => not found" or, if preloaded, "PATH (ADDRESS)". */
static void read_library(char *line, json_object *libraries, json_object *problems)
{
    char *address = strrchr(line, '(');
    char *arrow = strstr(line, " => ");
    const char *path = arrow ? arrow + strlen(" => ") : line;
    if (arrow)
        *arrow = '\0';
    if (arrow && strcmp(path, "not found") == 0) {
        json_object_array_add(problems, em_result_string("library not found: %s", line));
    } else if (address && address > line) {
        address[-1] = '\0';
        json_object *library = json_object_new_object();
        em_result_add(library, "name", json_object_new_string(line));
        em_result_add(library, "path", json_object_new_string(path));
        json_object_array_add(libraries, library);
    }
}

/* A module gets other symbols from the program that opens it, as mpi4py's does from Python. */
static bool is_problem(const char *message, bool is_executable)
{
    if (strncmp(message, UNDEFINED, strlen(UNDEFINED)) == 0)
        return is_executable || strstr(message, "MPI") || strstr(message, "mpi_");
    return strstr(message, ": version `") || strstr(message, "error while loading");
}

int em_loader_ask(const char *program, json_object *libraries, json_object *problems,
                  em_error *error)
{
    FILE *output = run_ldd(program);
    if (!output)
        return em_fail(error, "cannot run ldd: %s", strerror(errno));
    bool is_executable = em_binary_inspect(program).is_executable;
    char *line = NULL;
    size_t capacity = 0;
    while (getline(&line, &capacity, output) > 0) {
        bool is_library = line[0] == '\t';
        /* After a symbol, a tab starts the name of the file that wants it. */
        line[strcspn(line, is_library ? "\n" : "\t\n")] = '\0';
        if (is_library)
            read_library(line + 1, libraries, problems);
        else if (is_problem(line, is_executable))
            json_object_array_add(problems, json_object_new_string(line));
    }
    free(line);
    fclose(output);
    return 0;
}
