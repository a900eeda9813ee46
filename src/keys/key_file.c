#include "keys/key_file.h"

#include <errno.h>
#include <fcntl.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/hex.h"
#include "crypto/kdf.h"
#include "keys/file_system.h"

#define FORMAT_NAME "empich-key"
#define FORMAT_VERSION "1"
#define CHECK_BYTES 4
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define REPLACE_IT "Copy the original again, or remove the file and run 'empich keygen'"

typedef struct {
    const char *at, *end;
} span;

/* Everything that holds the key, in one allocation of secret memory. */
typedef struct {
    uint8_t key[EM_KEY_BYTES];
    char text[EM_KEY_FILE_MAX_BYTES + 1];
} scratch;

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

static bool is_space(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

static char lower(char c)
{
    return (char)(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
}

/* Takes the next word from `text`; it is empty at the end. */
static span next_word(span *text)
{
    for (bool comment = false; text->at < text->end; text->at++) {
        char c = *text->at;
        comment = c == '#' || (comment && c != '\n' && c != '\r');
        if (!comment && !is_space(c))
            break;
    }
    span word = {text->at, text->at};
    while (word.end < text->end && !is_space(*word.end) && *word.end != '#')
        word.end++;
    text->at = word.end;
    return word;
}

static size_t length_of(span word)
{
    return (size_t)(word.end - word.at);
}

static bool word_is(span word, const char *expected)
{
    while (word.at < word.end && *expected && lower(*word.at) == *expected) {
        word.at++;
        expected++;
    }
    return word.at == word.end && !*expected;
}

static bool decode_hex(uint8_t *out, size_t size, span word)
{
    return em_hex_decode(out, size, word.at, length_of(word));
}

static void compute_check(uint8_t check[EM_KEY_BYTES], const uint8_t key[EM_KEY_BYTES])
{
    em_derive_key(check, key, "key file check", "", 0);
    em_wipe_stack();
}

static const char *parse_words(uint8_t key[EM_KEY_BYTES], span text)
{
    span name = next_word(&text), version = next_word(&text);
    span digits = next_word(&text), check_digits = next_word(&text);
    if (length_of(name) == 0)
        return "is empty";
    if (!word_is(name, FORMAT_NAME))
        return "does not start with '" FORMAT_NAME "' in ASCII or UTF-8 text";
    if (length_of(version) > 0 && !word_is(version, FORMAT_VERSION))
        return "is in a format version other than " FORMAT_VERSION ", the one this release reads";
    if (length_of(digits) < 2 * (size_t)EM_KEY_BYTES ||
        length_of(check_digits) < 2 * (size_t)CHECK_BYTES)
        return "is too short: it needs 64 hex digits, a space and 8 more";

    uint8_t stored[CHECK_BYTES], computed[EM_KEY_BYTES];
    if (!decode_hex(key, EM_KEY_BYTES, digits) || !decode_hex(stored, CHECK_BYTES, check_digits))
        return "is damaged: it needs 64 hex digits, a space and 8 more";
    compute_check(computed, key);
    if (!em_secret_equal(stored, computed, CHECK_BYTES))
        return "is damaged: the key does not match its check digits";
    if (length_of(next_word(&text)) > 0)
        return "is damaged: more text follows the key";
    return NULL;
}

const char *em_key_file_parse(uint8_t key[EM_KEY_BYTES], const char *text, size_t size)
{
    size_t mark = strlen(BYTE_ORDER_MARK);
    bool marked = size >= mark && memcmp(text, BYTE_ORDER_MARK, mark) == 0;
    const char *fault = parse_words(key, (span){text + (marked ? mark : 0), text + size});
    if (fault)
        em_wipe(key, EM_KEY_BYTES);
    return fault;
}

static int check_privacy(int fd, const char *path, em_error *error)
{
    struct stat file;
    if (fstat(fd, &file) != 0 || !S_ISREG(file.st_mode))
        return em_fail(error,
                       "key file '%s' is not a regular file. Set " EM_KEY_FILE_SETTING
                       " to a file that 'empich keygen' wrote",
                       path);
    if (file.st_uid != geteuid() && file.st_uid != 0)
        return em_fail(error,
                       "key file '%s' belongs to another user (uid %u). Run 'empich keygen' to "
                       "make your own",
                       path, (unsigned)file.st_uid);
    if (file.st_mode & (S_IRWXG | S_IRWXO))
        return em_fail(error,
                       "key file '%s' is open to its group or to others (permissions %03o). Run "
                       "'chmod 600' on it; if someone may have read it, remove it and run 'empich "
                       "keygen'",
                       path, (unsigned)file.st_mode & 0777);
    return 0;
}

static int read_and_parse(uint8_t key[EM_KEY_BYTES], int fd, const char *path, em_error *error)
{
    scratch *memory = em_secret_alloc(sizeof *memory);
    if (!memory)
        return em_fail(error, "out of memory");
    int result = 0;
    ssize_t size = TEMP_FAILURE_RETRY(read(fd, memory->text, sizeof memory->text));
    const char *fault = NULL;
    if (size < 0)
        result = em_fail(error, "cannot read key file '%s': %s", path, strerror(errno));
    else if (size > EM_KEY_FILE_MAX_BYTES)
        fault = "is too long to be a key file";
    else
        fault = em_key_file_parse(key, memory->text, (size_t)size);
    em_secret_free(memory, sizeof *memory);
    return fault ? em_fail(error, "key file '%s' %s. " REPLACE_IT, path, fault) : result;
}

int em_key_file_read(uint8_t key[EM_KEY_BYTES], const char *path, em_error *error)
{
    em_wipe(key, EM_KEY_BYTES);
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK); /* a FIFO must not block */
    if (fd < 0)
        return em_fail(error,
                       "cannot open key file '%s': %s. Run 'empich keygen' once, and keep the same "
                       "file on every host, at its default path or at " EM_KEY_FILE_SETTING,
                       path, strerror(errno));
    int result = check_privacy(fd, path, error) ? -1 : read_and_parse(key, fd, path, error);
    close(fd);
    return result;
}

/* Failures are left for open() to report. */
static void make_folders_for(const char *path)
{
    char folder[PATH_MAX];
    for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
        (void)snprintf(folder, sizeof folder, "%.*s", (int)(slash - path), path);
        (void)mkdir(folder, 0700);
    }
}

static size_t format_new_key(scratch *memory)
{
    uint8_t check[EM_KEY_BYTES];
    em_random(memory->key, EM_KEY_BYTES);
    compute_check(check, memory->key);
    char *end = stpcpy(memory->text, "# Encrypted MPICH key. Whoever reads it can join your "
                                     "jobs.\n" FORMAT_NAME " " FORMAT_VERSION " ");
    end = em_hex_encode(end, memory->key, EM_KEY_BYTES);
    *end++ = ' ';
    end = em_hex_encode(end, check, CHECK_BYTES);
    *end++ = '\n';
    return (size_t)(end - memory->text);
}

/* Returns 0 or an errno value. */
static int write_new_key(int fd)
{
    scratch *memory = em_secret_alloc(sizeof *memory);
    if (!memory)
        return ENOMEM;
    size_t size = format_new_key(memory);
    errno = ENOSPC; /* what a short write means */
    int failure = write(fd, memory->text, size) == (ssize_t)size && fsync(fd) == 0 ? 0 : errno;
    em_secret_free(memory, sizeof *memory);
    return failure;
}

int em_key_file_create(const char *path, em_error *error)
{
    make_folders_for(path);
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0 && errno == EEXIST)
        return em_fail(error,
                       "'%s' already exists and is left as it is. To replace a key, remove its "
                       "file first",
                       path);
    if (fd < 0)
        return em_fail(error, "cannot create key file '%s': %s", path, strerror(errno));
    int failure = write_new_key(fd);
    close(fd);
    if (failure == 0)
        return 0;
    unlink(path);
    return em_fail(error, "cannot write key file '%s': %s", path, strerror(failure));
}
