#include "keys/secret_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/hex.h"
#include "base/text.h"

#define FORMAT_VERSION "1"
#define CHECK_BYTES 4
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

typedef struct {
    const char *at, *end;
} span;

/* Everything that holds the key, in one allocation of secret memory. */
typedef struct {
    uint8_t key[EM_KEY_BYTES];
    char text[EM_SECRET_FILE_MAX_BYTES + 1];
} scratch;

static bool is_space(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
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
    while (word.at < word.end && *expected && em_lower(*word.at) == *expected) {
        word.at++;
        expected++;
    }
    return word.at == word.end && !*expected;
}

static bool decode_hex(uint8_t *out, size_t size, span word)
{
    return em_hex_decode(out, size, word.at, length_of(word));
}

static void compute_check(const em_secret_format *format, const char *name,
                          const uint8_t key[EM_KEY_BYTES], uint8_t check[EM_KEY_BYTES])
{
    char label[64], folded[EM_SECRET_NAME_BYTES];
    (void)snprintf(label, sizeof label, "%s check", format->noun);
    em_derive_key(check, key, label, folded, em_fold_case(folded, name));
    em_wipe_stack();
}

static const char *parse_words(const em_secret_format *format, char *name,
                               uint8_t key[EM_KEY_BYTES], span text)
{
    span first = next_word(&text), version = next_word(&text);
    span holder = name ? next_word(&text) : version;
    span digits = next_word(&text), check_digits = next_word(&text);
    if (length_of(first) == 0)
        return "is empty";
    if (!word_is(first, format->word))
        return format->other_word;
    if (length_of(version) > 0 && !word_is(version, FORMAT_VERSION))
        return "is in a format version other than " FORMAT_VERSION ", the one this release reads";
    if (length_of(digits) < 2 * (size_t)EM_KEY_BYTES ||
        length_of(check_digits) < 2 * (size_t)CHECK_BYTES)
        return "is too short: it needs 64 hex digits, a space and 8 more";
    if (length_of(holder) >= EM_SECRET_NAME_BYTES)
        return "is damaged: the name is too long";
    if (name)
        *(char *)mempcpy(name, holder.at, length_of(holder)) = '\0';

    uint8_t stored[CHECK_BYTES], computed[EM_KEY_BYTES];
    if (!decode_hex(key, EM_KEY_BYTES, digits) || !decode_hex(stored, CHECK_BYTES, check_digits))
        return "is damaged: it needs 64 hex digits, a space and 8 more";
    compute_check(format, name ? name : "", key, computed);
    if (!em_secret_equal(stored, computed, CHECK_BYTES))
        return name ? "is damaged: the name and the key do not match their check digits"
                    : "is damaged: the key does not match its check digits";
    if (length_of(next_word(&text)) > 0)
        return "is damaged: more text follows the key";
    return NULL;
}

const char *em_secret_file_parse(const em_secret_format *format, char *name,
                                 uint8_t key[EM_KEY_BYTES], const char *text, size_t size)
{
    size_t mark = strlen(BYTE_ORDER_MARK);
    bool marked = size >= mark && memcmp(text, BYTE_ORDER_MARK, mark) == 0;
    const char *fault =
        parse_words(format, name, key, (span){text + (marked ? mark : 0), text + size});
    if (fault)
        em_wipe(key, EM_KEY_BYTES);
    return fault;
}

static int check_privacy(const em_secret_format *format, int fd, const char *path, em_error *error)
{
    struct stat file;
    if (fstat(fd, &file) != 0 || !S_ISREG(file.st_mode))
        return em_fail(error, "%s '%s' is not a regular file. %s", format->noun, path,
                       format->cure_if_irregular);
    if (file.st_uid != geteuid() && file.st_uid != 0)
        return em_fail(error, "%s '%s' belongs to another user (uid %u). Run '%s' to make your own",
                       format->noun, path, (unsigned)file.st_uid, format->command);
    if (file.st_mode & (S_IRWXG | S_IRWXO))
        return em_fail(error,
                       "%s '%s' is open to its group or to others (permissions %03o). Run "
                       "'chmod 600' on it; if someone may have read it, remove it and run '%s'",
                       format->noun, path, (unsigned)file.st_mode & 0777, format->command);
    return 0;
}

static int read_and_parse(const em_secret_format *format, char *name, uint8_t key[EM_KEY_BYTES],
                          int fd, const char *path, em_error *error)
{
    scratch *memory = em_secret_alloc(sizeof *memory);
    if (!memory)
        return em_fail(error, "out of memory");
    int result = 0;
    ssize_t size = TEMP_FAILURE_RETRY(read(fd, memory->text, sizeof memory->text));
    const char *fault = NULL;
    if (size < 0)
        result = em_fail(error, "cannot read %s '%s': %s", format->noun, path, strerror(errno));
    else if (size > EM_SECRET_FILE_MAX_BYTES)
        fault = "is too long to be a key file";
    else
        fault = em_secret_file_parse(format, name, key, memory->text, (size_t)size);
    em_secret_free(memory, sizeof *memory);
    if (!fault)
        return result;
    return em_fail(error, "%s '%s' %s. Copy the original again, or remove the file and run '%s'",
                   format->noun, path, fault, format->command);
}

int em_secret_file_read(const em_secret_format *format, char *name, uint8_t key[EM_KEY_BYTES],
                        const char *path, em_error *error)
{
    em_wipe(key, EM_KEY_BYTES);
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK); /* a FIFO must not block */
    if (fd < 0)
        return em_fail(error, "cannot open %s '%s': %s. %s", format->noun, path, strerror(errno),
                       format->cure_if_absent);
    int result = check_privacy(format, fd, path, error)
                     ? -1
                     : read_and_parse(format, name, key, fd, path, error);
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

static size_t format_new_key(const em_secret_format *format, const char *name, scratch *memory)
{
    uint8_t check[EM_KEY_BYTES];
    em_random(memory->key, EM_KEY_BYTES);
    compute_check(format, name, memory->key, check);
    char *end = memory->text;
    end += snprintf(end, sizeof memory->text, "# %s\n%s " FORMAT_VERSION " %s%s", format->warning,
                    format->word, name, *name ? " " : "");
    end = em_hex_encode(end, memory->key, EM_KEY_BYTES);
    *end++ = ' ';
    end = em_hex_encode(end, check, CHECK_BYTES);
    *end++ = '\n';
    return (size_t)(end - memory->text);
}

/* Returns 0 or an errno value. */
static int write_new_key(const em_secret_format *format, const char *name, uint8_t *public_key,
                         int fd)
{
    scratch *memory = em_secret_alloc(sizeof *memory);
    if (!memory)
        return ENOMEM;
    size_t size = format_new_key(format, name, memory);
    if (public_key)
        em_public_key(public_key, memory->key);
    errno = ENOSPC; /* what a short write means */
    int failure = write(fd, memory->text, size) == (ssize_t)size && fsync(fd) == 0 ? 0 : errno;
    em_secret_free(memory, sizeof *memory);
    return failure;
}

int em_secret_file_create(const em_secret_format *format, const char *name, uint8_t *public_key,
                          const char *path, em_error *error)
{
    make_folders_for(path);
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0 && errno == EEXIST)
        return em_fail(error,
                       "'%s' already exists and is left as it is. To replace a key, remove its "
                       "file first",
                       path);
    if (fd < 0)
        return em_fail(error, "cannot create %s '%s': %s", format->noun, path, strerror(errno));
    int failure = write_new_key(format, name, public_key, fd);
    close(fd);
    if (failure == 0)
        return 0;
    unlink(path);
    return em_fail(error, "cannot write %s '%s': %s", format->noun, path, strerror(failure));
}
