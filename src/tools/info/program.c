#include "tools/info/program.h"

#include <stdio.h>

#include "tools/cli.h"
#include "tools/info/binary.h"
#include "tools/info/loader.h"
#include "tools/info/search.h"

/* Where several apply, the first is given. */
typedef enum { UNKNOWN, LINKED_IN, PLAINTEXT, NOT_STARTING, NO_MPI, ENCRYPTED } verdict;

static const struct {
    const char *name;
    const char *sentence; /* after the program's name */
} verdicts[] = {
    [UNKNOWN] = {"unknown", NULL},
    [LINKED_IN] = {"plaintext",
                   "has a plaintext MPI linked into it statically. Build it again with "
                   "Encrypted MPICH's mpicc."},
    [PLAINTEXT] =
        {"plaintext",
         "would load a plaintext MPI library. Put Encrypted MPICH's lib folder first in "
         "LD_LIBRARY_PATH. If that changes nothing, the program has an RPATH or was built "
         "for another MPI: build it again with Encrypted MPICH's mpicc or, if it is part of a "
         "conda "
         "environment or a venv, run 'empich adopt' on that."},
    [NOT_STARTING] =
        {"not-starting",
         "would not start, or would stop at a missing function. Add the folders of its "
         "libraries, Encrypted MPICH's among them, to LD_LIBRARY_PATH. If it was built "
         "for another MPI or a newer MPICH, build it again with Encrypted MPICH's mpicc."},
    [NO_MPI] = {"no-mpi",
                "links no shared MPI library. For a script or an interpreter, name the module that "
                "does, such as mpi4py's MPI.*.so. Build a static program again with mpicc."},
    [ENCRYPTED] = {"encrypted", "would run encrypted."},
};

/* Appends the MPI libraries among `all` to `chosen`. Returns whether any is plaintext. */
static bool choose_mpi_libraries(json_object *all, json_object *chosen)
{
    bool any_plaintext = false;
    for (size_t i = 0; i < json_object_array_length(all); i++) {
        json_object *library = json_object_array_get_idx(all, i);
        em_binary binary = em_binary_inspect(em_result_text_of(library, "path"));
        if (!binary.implements_mpi && !em_binary_has_mpi_name(em_result_text_of(library, "name")))
            continue;
        em_result_add(library, "encrypted", json_object_new_boolean(binary.is_encrypted_mpich));
        json_object_array_add(chosen, json_object_get(library));
        any_plaintext |= !binary.is_encrypted_mpich;
    }
    return any_plaintext;
}

/* `error` explains UNKNOWN. */
static verdict judge(const char *path, json_object *libraries, json_object *problems,
                     em_error *error)
{
    json_object *all = json_object_new_array();
    int failed = em_loader_ask(path, all, problems, error);
    bool loads_plaintext = choose_mpi_libraries(all, libraries);
    json_object_put(all);
    em_binary program = em_binary_inspect(path);
    if (failed)
        return UNKNOWN;
    if (program.implements_mpi && !program.is_encrypted_mpich)
        return LINKED_IN;
    if (loads_plaintext)
        return PLAINTEXT;
    if (json_object_array_length(problems) > 0)
        return NOT_STARTING;
    return json_object_array_length(libraries) > 0 ? ENCRYPTED : NO_MPI;
}

static void print_libraries(json_object *libraries)
{
    for (size_t i = 0; i < json_object_array_length(libraries); i++) {
        json_object *library = json_object_array_get_idx(libraries, i);
        bool encrypted = json_object_get_boolean(json_object_object_get(library, "encrypted"));
        printf("%s: %s: %s\n", em_result_text_of(library, "name"),
               em_result_text_of(library, "path"), encrypted ? "Encrypted MPICH" : "NOT encrypted");
    }
}

int em_info_describe_program(const char *program, em_info_format format)
{
    char path[PATH_MAX];
    em_error error;
    json_object *libraries = json_object_new_array(), *problems = json_object_new_array();
    bool exists = em_info_find_program(program, path);
    if (!exists)
        em_fail(&error, "there is no program '%s' here or in PATH", program);
    verdict found = exists ? judge(path, libraries, problems, &error) : UNKNOWN;

    json_object *result = em_result_new();
    em_result_add(result, "program", json_object_new_string(exists ? path : program));
    em_result_add(result, "encrypted", json_object_new_boolean(found == ENCRYPTED));
    em_result_add(result, "verdict", json_object_new_string(verdicts[found].name));
    em_result_add(result, "message",
                  found == UNKNOWN ? json_object_new_string(error.text)
                                   : em_result_string("%s %s", path, verdicts[found].sentence));
    em_result_add(result, "libraries", libraries);
    em_result_add(result, "problems", problems);
    em_result_add(result, "warnings", em_info_path_warnings());

    if (format == EM_INFO_TEXT)
        print_libraries(libraries);
    em_result_print_verdict(result, format);
    json_object_put(result);
    return em_cli_finish(found == ENCRYPTED ? EM_EXIT_OK : EM_EXIT_FAILED);
}
