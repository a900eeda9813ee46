#include "job/audit_path.h"

#include <ctype.h>
#include <errno.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define LINKS_MAX 40

const char *em_user_name(void)
{
    static char name[LOGIN_NAME_MAX];
    if (name[0])
        return name;
    char texts[16384];
    struct passwd entry, *found = NULL;
    getpwuid_r(geteuid(), &entry, texts, sizeof texts, &found);
    if (found && found->pw_name[0])
        snprintf(name, sizeof name, "%s", found->pw_name);
    else
        snprintf(name, sizeof name, "%u", geteuid());
    return name;
}

static int append(char path[PATH_MAX], const char *text, size_t size, em_error *error)
{
    size_t length = strlen(path);
    if (length + size >= PATH_MAX)
        return em_fail(error, "%s", strerror(ENAMETOOLONG));
    memcpy(path + length, text, size);
    path[length + size] = '\0';
    return 0;
}

/* A name from a directory service may hold anything. It must stay one visible part of the path. */
static int append_user(char path[PATH_MAX], em_error *error)
{
    const char *name = em_user_name();
    for (const char *next = name; *next; next++) {
        bool is_safe =
            *next != '/' && !iscntrl((unsigned char)*next) && (next > name || *next != '.');
        if (append(path, is_safe ? next : "_", 1, error) != 0)
            return -1;
    }
    return 0;
}

/* Appends `*setting` up to its next slash, and moves past that much. Returns 1 if it held a %j or
 * %u, 0 if not, or em_fail(). */
static int append_part(char path[PATH_MAX], const char **setting, const char *id, em_error *error)
{
    int varies = 0, result = 0;
    for (; result == 0 && **setting && **setting != '/'; ++*setting) {
        char code = **setting == '%' ? (*setting)[1] : '\0';
        if (code == 'j')
            result = append(path, id, strlen(id), error);
        else if (code == 'u')
            result = append_user(path, error);
        else if (isalpha((unsigned char)code))
            result = em_fail(error, "it holds %%%c, and only %%j, %%u and %%%% are known", code);
        else
            result = append(path, *setting, 1, error);
        varies |= code == 'j' || code == 'u';
        *setting += code == 'j' || code == 'u' || code == '%';
    }
    return result != 0 ? -1 : varies;
}

static mode_t mode_of_folder(const char *path)
{
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%.*s", (int)(strrchr(path, '/') + 1 - path), path);
    struct stat status;
    return stat(folder, &status) == 0 ? status.st_mode : 0;
}

/* Refuses what another user could have put there to redirect or capture the report. `is_ours` says
 * that the entry's name is meant for this user or job. */
static int check_entry(const char *path, bool is_ours, bool is_last, em_error *error)
{
    struct stat entry;
    if (lstat(path, &entry) != 0)
        return 0;
    mode_t folder = mode_of_folder(path);
    bool is_link = S_ISLNK(entry.st_mode);
    bool is_foreign = entry.st_uid != geteuid() && entry.st_uid != 0;
    if (is_link && is_last && (folder & S_IWOTH))
        return em_fail(error, "%s is a symbolic link in a folder that anyone can write", path);
    if (is_foreign && (((folder & S_IWOTH) && (is_link || is_ours)) ||
                       ((folder & S_IWGRP) && is_link && is_ours)))
        return em_fail(error, "%s belongs to another user, in a folder that others can write",
                       path);
    return 0;
}

static int expand(char path[PATH_MAX], const char *setting, const char *id, em_error *error)
{
    path[0] = '\0';
    if (*setting != '/' && !getcwd(path, PATH_MAX))
        return em_fail(error, "the working folder has no path (%s)", strerror(errno));
    while (*setting) {
        setting += strspn(setting, "/");
        int varies = append(path, "/", 1, error) ? -1 : append_part(path, &setting, id, error);
        if (varies < 0)
            return -1;
        if (!*setting)
            break;
        if (varies && mkdir(path, 0755) != 0 && errno != EEXIST)
            return em_fail(error, "cannot make the folder %s (%s)", path, strerror(errno));
        if (check_entry(path, varies, false, error) != 0)
            return -1;
    }
    return 0;
}

/* Such as /dev/stdout. The file behind it may hold the program's output. */
static bool names_a_descriptor(const char *link)
{
    return strncmp(link, "/dev/", strlen("/dev/")) == 0 ||
           strncmp(link, "/proc/", strlen("/proc/")) == 0;
}

static int follow_link(char path[PATH_MAX], em_error *error)
{
    char target[PATH_MAX];
    ssize_t size = readlink(path, target, sizeof target);
    if (size <= 0)
        return em_fail(error, "%s", strerror(errno));
    *(target[0] == '/' ? path : strrchr(path, '/') + 1) = '\0';
    return append(path, target, (size_t)size, error);
}

int em_audit_path_find(em_audit_path *path, const char *setting, const char *id, em_error *error)
{
    if (expand(path->text, setting, id, error) != 0)
        return -1;
    for (int links = 0; links < LINKS_MAX; links++) {
        if (check_entry(path->text, true, true, error) != 0)
            return -1;
        struct stat entry;
        path->is_stream = lstat(path->text, &entry) == 0 && !S_ISREG(entry.st_mode);
        if (!path->is_stream || !S_ISLNK(entry.st_mode) || names_a_descriptor(path->text))
            return 0;
        if (follow_link(path->text, error) != 0)
            return -1;
    }
    return em_fail(error, "%s", strerror(ELOOP));
}
