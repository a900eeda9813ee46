#include "tools/adopt/survey.h"

#include <errno.h>
#include <fnmatch.h>
#include <fts.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tools/adopt/plan.h"
#include "tools/info/binary.h"
#include "tools/info/result.h"

typedef struct {
    const em_environment *environment;
    const char *installation;
    json_object *plan;
    em_findings findings;
    json_object *exported; /* the MPI symbols of our libraries and the environment's, as keys */
    json_object *imported; /* maps a file to an array of MPI symbols */
} survey;

typedef struct {
    em_binary summary;
    json_object *imports, *exports, *libraries, *folders;
    bool is_for_open_mpi;
} binary_file;

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static bool matches(const char *pattern, const char *text)
{
    return fnmatch(pattern, text, FNM_EXTMATCH) == 0;
}

/* In C, in Fortran and its modules, or in C++'s namespace MPI. */
static bool is_mpi_symbol(const char *name)
{
    if (starts_with(name, "_Z"))
        return starts_with(name + strspn(name, "_ZNKTVIS"), "3MPI");
    name += strspn(name, "_");
    name += strspn(name, "pPQ") > 0;
    return strncasecmp(name, "mpi", 3) == 0;
}

static void note_name(em_binary_mention how, const char *name, void *context)
{
    binary_file *file = context;
    em_binary_note(how, name, &file->summary);
    file->is_for_open_mpi |= how == EM_BINARY_IMPORTS && starts_with(name, "ompi_");
    if ((how == EM_BINARY_IMPORTS || how == EM_BINARY_EXPORTS) && is_mpi_symbol(name))
        json_object_array_add(how == EM_BINARY_IMPORTS ? file->imports : file->exports,
                              json_object_new_string(name));
    else if (how == EM_BINARY_NEEDS && starts_with(basename(name), "libmpi"))
        json_object_array_add(file->libraries, json_object_new_string(name));
    else if (how == EM_BINARY_SEARCHES)
        json_object_array_add(file->folders, json_object_new_string(name));
}

/* Adds the file's exports to the survey's. */
static binary_file read_binary(survey *s, const char *path)
{
    binary_file file = {.imports = json_object_new_array(),
                        .exports = json_object_new_array(),
                        .libraries = json_object_new_array(),
                        .folders = json_object_new_array()};
    em_binary_visit(path, note_name, &file);
    for (size_t i = 0; i < json_object_array_length(file.exports); i++)
        em_result_add(s->exported, em_result_text_at(file.exports, i), NULL);
    return file;
}

static void free_binary(binary_file file)
{
    json_object_put(file.imports);
    json_object_put(file.exports);
    json_object_put(file.libraries);
    json_object_put(file.folders);
}

static bool is_inside(const survey *s, const char *path)
{
    char real[PATH_MAX];
    return realpath(path, real) && starts_with(real, em_path_join(s->environment->root, "").text);
}

static void check_search_path(survey *s, const char *path, const char *library, const char *list)
{
    char *folders = strdupa(list);
    for (char *folder = NULL; (folder = strsep(&folders, ":"));) {
        em_path candidate = em_path_join(folder, library);
        if (folder[0] != '/' || is_inside(s, folder))
            continue;
        em_binary found = em_binary_inspect(candidate.text);
        if (found.implements_mpi && !found.is_encrypted_mpich)
            json_object_array_add(s->findings.warnings,
                                  em_result_string("%s may load the plaintext %s; build it again",
                                                   path, candidate.text));
    }
}

/* Returns false if `library` is another MPI's. */
static bool check_library(survey *s, const char *path, const binary_file *file, const char *library)
{
    if (access(em_path_join(em_path_join(s->installation, "lib").text, library).text, F_OK) == 0) {
        for (size_t i = 0; i < json_object_array_length(file->folders); i++)
            check_search_path(s, path, library, em_result_text_at(file->folders, i));
        return true;
    }
    if (starts_with(library, "libmpi_abi."))
        json_object_array_add(s->findings.problems,
                              em_result_string("%s needs %s, the standard ABI of MPI 5, which "
                                               "Encrypted MPICH lacks",
                                               path, library));
    else if (em_binary_has_mpi_name(library))
        json_object_array_add(s->findings.warnings,
                              em_result_string("%s needs %s, a plaintext MPI that Encrypted MPICH "
                                               "does not replace",
                                               path, library));
    return !em_binary_has_mpi_name(library);
}

/* A file that names no MPI library may count on its program for one, or have its own use for a name
 * such as mpi_add. */
static bool calls_mpi(const binary_file *file)
{
    bool calls = json_object_array_length(file->libraries) > 0;
    for (size_t i = 0; !calls && i < json_object_array_length(file->imports); i++)
        calls = matches("?(P)MPI?(X)_*", em_result_text_at(file->imports, i));
    return calls;
}

static void examine(survey *s, const char *path)
{
    binary_file file = read_binary(s, path);
    if (file.summary.implements_mpi && !file.summary.is_encrypted_mpich) {
        json_object_array_add(
            s->findings.problems,
            em_result_string("%s holds another MPI, which sends plaintext", path));
    } else {
        bool is_for_us = !file.is_for_open_mpi;
        for (size_t i = 0; i < json_object_array_length(file.libraries); i++)
            is_for_us &= check_library(s, path, &file, em_result_text_at(file.libraries, i));
        if (is_for_us && calls_mpi(&file))
            em_result_add(s->imported, path, json_object_get(file.imports));
    }
    free_binary(file);
}

/* conda's base environment also holds the package cache, and other environments. */
static bool is_foreign_folder(const char *path)
{
    return matches("@(" EM_STATE "|pkgs|conda-bld)", path) || em_is_environment(path);
}

static bool is_worth_reading(const survey *s, const FTSENT *entry, const char *path)
{
    /* mpi4py's wheel has a module for each kind of MPI, and loads the one that fits. */
    if (json_object_object_get(s->plan, path) || matches("*/mpi4py/MPI.@(openmpi|mpiabi).*", path))
        return false;
    if (entry->fts_info == FTS_SL)
        return !is_inside(s, path);
    return entry->fts_info == FTS_F &&
           ((entry->fts_statp->st_mode & S_IXUSR) || strstr(entry->fts_name, ".so"));
}

static int walk(survey *s, em_error *error)
{
    FTS *tree = fts_open((char *[]){".", NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    if (!tree)
        return em_fail(error, "cannot read %s: %s", s->environment->root, strerror(errno));
    int failed = 0;
    for (FTSENT *entry = NULL; !failed && (entry = fts_read(tree));) {
        const char *path = entry->fts_path + (entry->fts_level > 0 ? strlen("./") : 0);
        bool is_wanted = is_worth_reading(s, entry, path);
        int cause = entry->fts_errno;
        if (is_wanted && entry->fts_info == FTS_F && access(path, R_OK) != 0)
            cause = errno;
        if (cause != 0)
            failed = em_fail(error, "cannot check %s: %s", path, strerror(cause));
        else if (entry->fts_info == FTS_D && entry->fts_level > 0 && is_foreign_folder(path))
            fts_set(tree, entry, FTS_SKIP);
        else if (is_wanted)
            examine(s, path);
    }
    fts_close(tree);
    return failed;
}

static void report_missing_symbols(survey *s)
{
    json_object_object_foreach(s->imported, path, symbols)
    {
        for (size_t i = 0; i < json_object_array_length(symbols); i++) {
            const char *symbol = em_result_text_at(symbols, i);
            if (!json_object_object_get_ex(s->exported, symbol, NULL))
                json_object_array_add(
                    s->findings.problems,
                    em_result_string("%s imports %s, which Encrypted MPICH lacks", path, symbol));
        }
    }
}

int em_survey(const em_environment *environment, const char *installation, json_object *plan,
              em_findings findings, em_error *error)
{
    survey s = {environment,
                installation,
                plan,
                findings,
                json_object_new_object(),
                json_object_new_object()};
    json_object *ours = em_plan_matches(installation, "lib/libmpi?(fort|cxx).so.12");
    for (size_t i = 0; i < json_object_array_length(ours); i++)
        free_binary(read_binary(&s, em_path_join(installation, em_result_text_at(ours, i)).text));
    int failed =
        json_object_object_get_ex(s.exported, "MPIX_Query_encryption_support", NULL)
            ? walk(&s, error)
            : em_fail(error, "%s/lib does not hold Encrypted MPICH. Install it there again",
                      installation);
    if (!failed)
        report_missing_symbols(&s);
    json_object_put(ours);
    json_object_put(s.exported);
    json_object_put(s.imported);
    return failed;
}
