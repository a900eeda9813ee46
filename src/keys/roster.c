#include "keys/roster.h"

#include <stdlib.h>
#include <string.h>

#include "base/hex.h"
#include "base/text.h"
#include "base/text_file.h"

#define FIRST_WORD "empich-party"
#define FORMAT_VERSION "1"
#define LETTERS_AND_DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
#define NO_BREAK_SPACE "\xc2\xa0" /* what a line pasted from a web page may have */
#define PASTE_IT "Paste the line as 'empich identity' printed it"

static int compare_names(const char *a, const char *b)
{
    while (*a && em_lower(*a) == em_lower(*b))
        a++, b++;
    return em_lower(*a) - em_lower(*b);
}

int em_roster_find(const em_roster *roster, const char *name)
{
    for (int i = 0; i < roster->size; i++)
        if (compare_names(roster->parties[i].name, name) == 0)
            return i;
    return -1;
}

int em_party_set_name(em_party *party, const char *text, em_error *error)
{
    size_t length = strlen(text);
    if (length == 0 || length >= sizeof party->name ||
        strspn(text, LETTERS_AND_DIGITS "._-") != length)
        return em_fail(
            error,
            "'%.*s' cannot be a party's name. Use 1 to %d of the letters A to Z, digits, "
            "'.', '_' and '-'",
            em_quoted_length(length), text, EM_PARTY_NAME_BYTES - 1);
    memcpy(party->name, text, length + 1);
    return 0;
}

int em_party_set_address(em_party *party, const char *text, em_error *error)
{
    bool is_bracketed = *text == '[';
    const char *host = text + is_bracketed, *separator = is_bracketed ? "]:" : ":";
    size_t length =
        strspn(host, is_bracketed ? LETTERS_AND_DIGITS "._-:%" : LETTERS_AND_DIGITS "._-");
    bool has_port = strncmp(host + length, separator, strlen(separator)) == 0;
    const char *port = has_port ? host + length + strlen(separator) : "";
    if (length == 0 || length >= sizeof party->host ||
        !em_text_number(port, strlen(port), UINT16_MAX, &party->port) || party->port == 0)
        return em_fail(error,
                       "'%.*s' is not an address. Write HOST:PORT or [IPv6]:PORT, with a port from "
                       "1 to 65535",
                       em_quoted_length(strlen(text)), text);
    *(char *)mempcpy(party->host, host, length) = '\0';
    return 0;
}

void em_party_print(const em_party *party, FILE *stream)
{
    char key[2 * EM_PUBLIC_KEY_BYTES + 1];
    em_hex_encode(key, party->public_key, EM_PUBLIC_KEY_BYTES);
    (void)fprintf(stream, FIRST_WORD " " FORMAT_VERSION " %s %s", party->name, key);
    if (party->port)
        (void)fprintf(stream, strchr(party->host, ':') ? " [%s]:%d" : " %s:%d", party->host,
                      party->port);
    (void)fputc('\n', stream);
}

/* The text's words, whatever lines they are on: mail programs wrap lines as long as a party's. */
typedef struct {
    char *lines, *words; /* what is left of the text, and of the line */
    const char *word;    /* "" at the end */
    int line;            /* of the last word */
    int lines_taken;
} reader;

static void advance(reader *in)
{
    for (in->word = ""; !*in->word && (in->words || in->lines);) {
        if (!in->words) {
            in->words = strsep(&in->lines, "\n");
            *strchrnul(in->words, '#') = '\0';
            in->lines_taken++;
        }
        in->word = strsep(&in->words, EM_BLANKS);
    }
    if (*in->word)
        in->line = in->lines_taken;
}

static bool is_between_parties(const reader *in)
{
    return !*in->word || compare_names(in->word, FIRST_WORD) == 0;
}

static bool is_weak(const uint8_t public_key[EM_PUBLIC_KEY_BYTES])
{
    uint8_t any[EM_KEY_BYTES] = {1}, shared[EM_KEY_BYTES];
    return !em_shared_secret(shared, any, public_key);
}

static int read_party(reader *in, em_party *party, em_error *error)
{
    if (compare_names(in->word, "empich-identity") == 0)
        return em_fail(error, "this is a private identity, which belongs in no roster. A roster "
                              "holds the lines that 'empich identity' prints");
    if (!is_between_parties(in))
        return em_fail(error, "a party's line starts with '" FIRST_WORD
                              "', and a comment with '#'. " PASTE_IT);
    advance(in);
    if (strcmp(in->word, FORMAT_VERSION) != 0)
        return em_fail(error,
                       "this release reads only lines of version " FORMAT_VERSION ". " PASTE_IT);
    advance(in);
    if (em_party_set_name(party, in->word, error))
        return -1;
    advance(in);
    if (!em_hex_decode(party->public_key, EM_PUBLIC_KEY_BYTES, in->word, strlen(in->word)))
        return em_fail(error, "the key of party '%s' is not 64 hex digits. " PASTE_IT, party->name);
    int key_line = in->line;
    advance(in);
    if (is_between_parties(in) || (in->line > key_line && !strchr(in->word, ':')))
        return 0;
    if (em_party_set_address(party, in->word, error))
        return -1;
    advance(in);
    return 0;
}

static int add_party(em_roster *roster, const em_party *party, em_error *error)
{
    int place = 0;
    for (const em_party *other = roster->parties; other < roster->parties + roster->size; other++) {
        int order = compare_names(other->name, party->name);
        bool same_key = memcmp(other->public_key, party->public_key, EM_PUBLIC_KEY_BYTES) == 0;
        bool same_address =
            other->port == party->port && compare_names(other->host, party->host) == 0;
        if (order == 0 && same_key && same_address)
            return 0;
        if (order == 0)
            return em_fail(error,
                           "party '%s' already has a line with another %s. Keep the right one",
                           party->name, same_key ? "address" : "key");
        if (same_key)
            return em_fail(error,
                           "parties '%s' and '%s' have the same key. Each needs its own identity",
                           other->name, party->name);
        if (same_address && party->port)
            return em_fail(error,
                           "parties '%s' and '%s' have the same address. Give each its own port",
                           other->name, party->name);
        place += order < 0;
    }
    if (is_weak(party->public_key))
        return em_fail(error, "the key of party '%s' would protect nothing. " PASTE_IT,
                       party->name);
    if (roster->size == EM_PARTIES_MAX)
        return em_fail(error, "there are more parties than the limit of %d", EM_PARTIES_MAX);
    em_party *slot = roster->parties + place;
    memmove(slot + 1, slot, (size_t)(roster->size++ - place) * sizeof *slot);
    *slot = *party;
    return 0;
}

/* Addresses are left out: a party behind a router may know itself by another than its peers do. */
static void compute_hash(em_roster *roster)
{
    for (int i = 0; i < roster->size; i++) {
        char name[EM_PARTY_NAME_BYTES] = {0};
        em_fold_case(name, roster->parties[i].name);
        em_hash(roster->hash, roster->hash, EM_HASH_BYTES, name, sizeof name);
        em_hash(roster->hash, roster->hash, EM_HASH_BYTES, roster->parties[i].public_key,
                EM_PUBLIC_KEY_BYTES);
    }
}

int em_roster_parse(em_roster *roster, char *text, em_error *error)
{
    memset(roster, 0, sizeof *roster);
    for (char *at = text; (at = strstr(at, NO_BREAK_SPACE));)
        memset(at, ' ', strlen(NO_BREAK_SPACE));
    reader in = {.lines = text};
    for (advance(&in); *in.word;) {
        em_party party = {0};
        int line = in.line;
        if (read_party(&in, &party, error) || add_party(roster, &party, error))
            return em_fail_on_line(error, line);
    }
    if (roster->size == 0)
        return em_fail(
            error, "it lists nobody. Add the line that 'empich identity' printed for each party");
    compute_hash(roster);
    return 0;
}

int em_roster_read(em_roster *roster, const char *path, em_error *error)
{
    em_error cause;
    char *text = em_text_file_read(path, &cause);
    int result = text ? em_roster_parse(roster, text, &cause) : -1;
    free(text);
    return result ? em_fail(error, "roster '%s': %s", path, cause.text) : 0;
}
