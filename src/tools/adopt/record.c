#include "tools/adopt/record.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tools/info/result.h"

enum { FORMAT = 1 };

#define IS_SAVED "The environment's own files are in " EM_SAVED

static bool are_inner_paths(json_object *paths)
{
    if (!json_object_is_type(paths, json_type_array))
        return false;
    for (size_t i = 0; i < json_object_array_length(paths); i++) {
        const char *path = em_result_text_at(paths, i);
        if (!path || strchr("/.", path[0]) || strstr(path, "/.."))
            return false;
    }
    return true;
}

int em_record_read(em_record *record, em_error *error)
{
    *record = (em_record){0};
    if (access(EM_RECORD, R_OK) != 0) {
        if (errno != ENOENT || em_path_exists(EM_SAVED))
            return em_fail(error, "cannot read " EM_RECORD ": %s. " IS_SAVED, strerror(errno));
        record->links = json_object_new_array();
        record->folders = json_object_new_array();
        return 0;
    }
    json_object *file = json_object_from_file(EM_RECORD);
    json_object *finished = json_object_object_get(file, "finished");
    int format = json_object_get_int(json_object_object_get(file, "format"));
    bool is_whole = json_object_is_type(finished, json_type_boolean);
    *record = (em_record){.exists = true,
                          .is_finished = json_object_get_boolean(finished),
                          .links = json_object_get(json_object_object_get(file, "links")),
                          .folders = json_object_get(json_object_object_get(file, "folders"))};
    json_object_put(file);
    if (format > FORMAT)
        return em_fail(error, EM_RECORD " has format %d. Use the newer empich that wrote it",
                       format);
    if (format != FORMAT || !is_whole || !are_inner_paths(record->links) ||
        !are_inner_paths(record->folders))
        return em_fail(error, EM_RECORD " is damaged. " IS_SAVED ": move them back, or create the "
                                        "environment again");
    return 0;
}

int em_record_write(const em_record *record, bool is_finished, em_error *error)
{
    json_object *file = json_object_new_object();
    em_result_add(file, "format", json_object_new_int(FORMAT));
    em_result_add(file, "finished", json_object_new_boolean(is_finished));
    em_result_add(file, "links", json_object_get(record->links));
    em_result_add(file, "folders", json_object_get(record->folders));
    const char *text = json_object_to_json_string_ext(file, JSON_C_TO_STRING_PRETTY |
                                                                JSON_C_TO_STRING_NOSLASHESCAPE);

    (void)mkdir(EM_STATE, ACCESSPERMS);
    (void)unlink(EM_DRAFT);
    int fd = open(EM_DRAFT, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, DEFFILEMODE);
    int failed = 0;
    if (fd < 0 || dprintf(fd, "%s\n", text) < 0 || fsync(fd) != 0 ||
        rename(EM_DRAFT, EM_RECORD) != 0)
        failed = em_fail(error, "cannot write " EM_RECORD ": %s", strerror(errno));
    if (fd >= 0)
        close(fd);
    json_object_put(file);
    return failed;
}

void em_record_free(em_record *record)
{
    json_object_put(record->links);
    json_object_put(record->folders);
}

void em_record_include(json_object *paths, const char *path)
{
    for (size_t i = 0; i < json_object_array_length(paths); i++)
        if (strcmp(em_result_text_at(paths, i), path) == 0)
            return;
    json_object_array_add(paths, json_object_new_string(path));
}
