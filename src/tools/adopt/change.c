#include "tools/adopt/change.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tools/adopt/plan.h"
#include "tools/info/result.h"

/* In an installation. */
#define SHIPPED_GUARDS "lib/encrypted-mpich/guards"

enum { OPEN_FOLDERS = 16 };

static int cannot(const char *deed, const char *path, em_error *error)
{
    return em_fail(error,
                   "cannot %s %s: %s. Mend that and run the command again, with or without --undo",
                   deed, path, strerror(errno));
}

/* Steps `folder` through those above `path`, from the top. It starts empty. */
static bool next_folder(const char *path, em_path *folder)
{
    const char *slash = strchr(path + strlen(folder->text) + 1, '/');
    if (slash)
        snprintf(folder->text, sizeof folder->text, "%.*s", (int)(slash - path), path);
    return slash != NULL;
}

/* What is to go in them reports a failure. */
static void make_folders_above(const char *path)
{
    for (em_path folder = {""}; next_folder(path, &folder);)
        (void)mkdir(folder.text, ACCESSPERMS);
}

/* Beyond a link to a folder, the files may be another environment's, or the system's. */
static int check_folders_above(const char *path, em_error *error)
{
    for (em_path folder = {""}; next_folder(path, &folder);)
        if (em_path_exists(folder.text) && !em_path_is_folder(folder.text))
            return em_fail(error,
                           "nothing was changed, because %s is a link or a file. Give the "
                           "environment a folder of its own there",
                           folder.text);
    return 0;
}

static int replace_by_link(const char *path, const char *text, em_error *error)
{
    (void)unlink(EM_DRAFT);
    return symlink(text, EM_DRAFT) != 0 || rename(EM_DRAFT, path) != 0 ? cannot("make", path, error)
                                                                       : 0;
}

static int replace_by_copy(const char *path, const char *source, em_error *error)
{
    struct stat status;
    int from = open(source, O_RDONLY | O_CLOEXEC);
    if (from < 0 || fstat(from, &status) != 0)
        return cannot("read", source, error);
    (void)unlink(EM_DRAFT);
    mode_t mode = status.st_mode & S_IXUSR ? ACCESSPERMS : DEFFILEMODE;
    int to = open(EM_DRAFT, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    bool copied = to >= 0 && sendfile(to, from, NULL, (size_t)status.st_size) == status.st_size &&
                  close(to) == 0 && rename(EM_DRAFT, path) == 0;
    int failed = copied ? 0 : cannot("make", path, error);
    close(from);
    return failed;
}

/* Fills EM_STATE. The guards are copies, because they must speak when the installation is gone. */
static int furnish(const char *installation, em_error *error)
{
    json_object *guards = em_plan_matches(installation, SHIPPED_GUARDS "/*.@(py|pth|sh|conf)");
    json_object *libraries = em_plan_matches(installation, "lib/libmpi*.so.12");
    (void)mkdir(EM_GUARDS, ACCESSPERMS);
    int failed = replace_by_link(EM_INSTALLATION_LINK, installation, error);
    for (size_t i = 0; !failed && i < json_object_array_length(guards); i++) {
        const char *guard = em_result_text_at(guards, i);
        failed = replace_by_copy(em_path_join(EM_GUARDS, basename(guard)).text,
                                 em_path_join(installation, guard).text, error);
    }
    for (size_t i = 0; !failed && i < json_object_array_length(libraries); i++) {
        const char *library = em_result_text_at(libraries, i);
        failed = replace_by_link(em_path_join(EM_STATE, basename(library)).text,
                                 em_path_join(basename(EM_INSTALLATION_LINK), library).text, error);
    }
    json_object_put(guards);
    json_object_put(libraries);
    return failed;
}

static int place(const char *path, const char *target, em_error *error)
{
    if (em_link_leads_to(path, target))
        return 0;
    em_path text = em_link_text(path, target), saved = em_path_join(EM_SAVED, path);
    if (em_link_is_ours(path))
        return replace_by_link(path, text.text, error);
    if (em_path_exists(path)) {
        make_folders_above(saved.text);
        if (rename(path, saved.text) != 0)
            return cannot("move", path, error);
    }
    make_folders_above(path);
    return symlink(text.text, path) != 0 ? cannot("make", path, error) : 0;
}

static int restore(const char *path, em_error *error)
{
    em_path saved = em_path_join(EM_SAVED, path);
    if (em_path_exists(saved.text))
        return rename(saved.text, path) != 0 ? cannot("restore", path, error) : 0;
    return em_link_is_ours(path) && unlink(path) != 0 ? cannot("remove", path, error) : 0;
}

/* A package manager that has replaced or removed a link meant to do so to the saved file. Only an
 * unfinished adoption leaves a path empty by itself. */
static int drop_outdated_files(const em_record *record, em_error *error)
{
    for (size_t i = 0; i < json_object_array_length(record->links); i++) {
        const char *path = em_result_text_at(record->links, i);
        em_path saved = em_path_join(EM_SAVED, path);
        if (check_folders_above(path, error))
            return -1;
        bool is_outdated = em_path_exists(path) ? !em_link_is_ours(path) : record->is_finished;
        if (is_outdated && unlink(saved.text) != 0 && errno != ENOENT)
            return cannot("remove", saved.text, error);
    }
    return 0;
}

static int announce(em_record *record, json_object *plan, em_error *error)
{
    json_object_object_foreach(plan, path, target)
    {
        (void)target;
        if (check_folders_above(path, error))
            return -1;
        em_record_include(record->links, path);
        for (em_path folder = {""}; next_folder(path, &folder);)
            if (!em_path_exists(folder.text))
                em_record_include(record->folders, folder.text);
    }
    return drop_outdated_files(record, error) || em_record_write(record, false, error);
}

int em_change_adopt(em_record *record, const char *installation, json_object *plan, em_error *error)
{
    if (!em_path_is_folder(em_path_join(installation, SHIPPED_GUARDS).text))
        return em_fail(error, "%s lacks " SHIPPED_GUARDS ". Install Encrypted MPICH there again",
                       installation);
    if (announce(record, plan, error) || furnish(installation, error))
        return -1;
    json_object_object_foreach(plan, path, target)
    {
        if (place(path, json_object_get_string(target), error))
            return -1;
    }
    for (size_t i = 0; i < json_object_array_length(record->links); i++) {
        const char *earlier = em_result_text_at(record->links, i);
        if (!json_object_object_get(plan, earlier) && restore(earlier, error))
            return -1;
    }
    return em_record_write(record, true, error);
}

/* A package may have come to use a folder that adoption made. */
static int remove_if_unused(const char *folder, em_error *error)
{
    bool is_settled = !em_path_is_folder(folder) || rmdir(folder) == 0 || errno == ENOTEMPTY;
    return is_settled ? 0 : cannot("remove", folder, error);
}

/* Leaves the record, and any saved file that it does not list. */
static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *where)
{
    (void)status;
    bool is_saved = kind != FTW_DP && strncmp(path, EM_SAVED "/", strlen(EM_SAVED "/")) == 0;
    return where->level == 0 || is_saved || strcmp(path, EM_RECORD) == 0 ? 0 : remove(path);
}

static int remove_state(em_error *error)
{
    bool is_gone = !em_path_exists(EM_STATE) ||
                   (nftw(EM_STATE, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS) == 0 &&
                    (unlink(EM_RECORD) == 0 || errno == ENOENT) && rmdir(EM_STATE) == 0);
    return is_gone ? 0 : cannot("remove", EM_STATE, error);
}

int em_change_undo(em_record *record, em_error *error)
{
    if (record->exists &&
        (drop_outdated_files(record, error) || em_record_write(record, false, error)))
        return -1;
    for (size_t i = json_object_array_length(record->links); i-- > 0;)
        if (restore(em_result_text_at(record->links, i), error))
            return -1;
    for (size_t i = json_object_array_length(record->folders); i-- > 0;)
        if (remove_if_unused(em_result_text_at(record->folders, i), error))
            return -1;
    return remove_state(error);
}
