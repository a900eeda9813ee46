/* Rosters: the forms that must read alike, and the mistakes that must be named. */
#include "keys/roster.h"

#include <string.h>

#include "../support/check.h"
#include "base/text.h"

#define KEY_A "12b037e884338c81ce37f9b036706d68511a6434b07443020a7a8eee6b9c3c2d"
#define KEY_B "de6f07c8f7e398d7a8c3fdfa4dab68b57eb5c1a2de31bcb3216363853d3dcc3b"
#define ZEROS "0000000000000000000000000000000000000000000000000000000000000000"
#define A "empich-party 1 ann " KEY_A " a.example:7000"
#define B "empich-party 1 Bob " KEY_B

static em_roster roster;
static em_error error;

static int parse(const char *bytes)
{
    char *text = em_text_decode(bytes, strlen(bytes), &error);
    CHECK(text);
    int result = em_roster_parse(&roster, text, &error);
    free(text);
    return result;
}

static void test_forms_that_people_save(void)
{
    static const char *const forms[] = {
        B "\n" A,
        "\xef\xbb\xbf# caf\xc3\xa9\r\n\r\n " A "\t# hers\r\n" B " \r\n\r\n",
        A "\r" B "\r" A "\r",
        A " " B,
        "empich-party 1 ann\n" KEY_A "\na.example:7000\n" B,
        "EMPICH-PARTY\xc2\xa0"
        "1\tANN 12B037E884338C81CE37F9B036706D68511A6434B07443020A7A8EEE6B9C3C2D "
        "A.EXAMPLE:7000\n" B,
    };
    uint8_t hash[EM_HASH_BYTES];
    CHECK(parse(A "\n" B "\n") == 0);
    memcpy(hash, roster.hash, sizeof hash);
    for (size_t i = 0; i < sizeof forms / sizeof *forms; i++) {
        CHECK(parse(forms[i]) == 0 && roster.size == 2);
        CHECK(memcmp(hash, roster.hash, sizeof hash) == 0);
        CHECK(em_roster_find(&roster, "Ann") == 0 && em_roster_find(&roster, "bob") == 1);
        CHECK(roster.parties[0].port == 7000 && roster.parties[1].port == 0);
    }
    CHECK(parse(A "\nempich-party 1 bo " KEY_B) == 0 &&
          memcmp(hash, roster.hash, sizeof hash) != 0);
    CHECK(parse(B " [fe80::1%eth0]:1") == 0 && strcmp(roster.parties[0].host, "fe80::1%eth0") == 0);
}

static void test_each_mistake_is_named(void)
{
    static const char *const cases[][2] = {
        {"# nobody\n", "lists nobody"},
        {B "\n\nthanks\n", "line 3: a party's line starts with"},
        {A "\nempich-party 2 bob " KEY_B, "line 2: this release reads only"},
        {"empich-party 1 a/b " KEY_A, "cannot be a party's name"},
        {"empich-party 1 ann " KEY_A "0", "party 'ann' is not 64 hex digits"},
        {"empich-party 1 ann", "party 'ann' is not 64 hex digits"},
        {"empich-party 1 ann " ZEROS, "would protect nothing"},
        {B " host", "'host' is not an address"},
        {B " host:65536", "is not an address"},
        {B " ::1:7000", "is not an address"},
        {A "\nempich-party 1 ANN " KEY_B,
         "line 2: party 'ANN' already has a line with another key"},
        {B "\n" B " b:1", "another address"},
        {A "\nempich-party 1 bob " KEY_A, "'ann' and 'bob' have the same key"},
        {A "\n" B " a.example:7000", "have the same address"},
        {"empich-identity 1 ann " KEY_A " 00000000", "private identity"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        CHECK(parse(cases[i][0]) < 0 && strstr(error.text, cases[i][1]) &&
              !strstr(error.text, KEY_A));
}

static void test_the_limit(void)
{
    static char text[100 * (EM_PARTIES_MAX + 1)];
    char *end = text;
    for (int i = 0; i <= EM_PARTIES_MAX; i++) {
        CHECK(i < EM_PARTIES_MAX || (parse(text) == 0 && roster.size == EM_PARTIES_MAX));
        end += snprintf(end, 100, "empich-party 1 p%d %04x%.60s\n", i, i, KEY_A);
    }
    CHECK(parse(text) < 0 && strstr(error.text, "line 257: there are more parties than the limit"));
}

int main(void)
{
    test_forms_that_people_save();
    test_each_mistake_is_named();
    test_the_limit();
    return 0;
}
