/* The key file's parser: the forms it must read, and the damage it must notice. */
#include <ctype.h>
#include <string.h>

#include "../support/check.h"
#include "keys/key_file.h"

/* The bytes 0xa0 to 0xbf. The check digits come from Python's hmac module. */
#define DIGITS "a0a1a2a3a4a5a6a7a8a9aaabacadaeafb0b1b2b3b4b5b6b7b8b9babbbcbdbebf"
#define LINE "empich-key 1 " DIGITS " 3fd8a11f"

static void expect_key(const char *text)
{
    uint8_t key[EM_KEY_BYTES];
    CHECK(em_key_file_parse(key, text, strlen(text)) == NULL);
    for (int i = 0; i < EM_KEY_BYTES; i++)
        CHECK(key[i] == 0xa0 + i);
}

static void expect_fault(const char *text, size_t size, const char *phrase)
{
    uint8_t key[EM_KEY_BYTES], zeros[EM_KEY_BYTES] = {0};
    memset(key, 1, sizeof key);
    const char *fault = em_key_file_parse(key, text, size);
    CHECK(fault && strstr(fault, phrase));
    CHECK(memcmp(key, zeros, sizeof key) == 0);
}

static void test_forms_that_editors_save(void)
{
    expect_key(LINE);
    expect_key("# note\r\n\r\n" LINE "\r\n\r\n");
    expect_key("# note\r" LINE "\r");
    expect_key("\xef\xbb\xbf" LINE "\n");
    expect_key("\n \t" LINE " \t# caf\xc3\xa9\n\n");
    expect_key("empich-key\t1\n" DIGITS "\n3fd8a11f\n");
    char upper[] = LINE;
    for (char *c = upper; *c; c++)
        *c = (char)toupper(*c);
    expect_key(upper);
}

static void test_every_cut_and_every_changed_character(void)
{
    for (size_t size = 0; size < strlen(LINE); size++)
        expect_fault(LINE, size, size >= strlen("empich-key") ? "too short" : "");
    for (size_t at = 0; at < strlen(LINE); at++) {
        for (int c = 0; c < 256; c++) {
            char text[] = LINE;
            if (tolower(c) == text[at] || (isspace(c) && text[at] == ' '))
                continue;
            text[at] = (char)c;
            expect_fault(text, strlen(LINE), "");
        }
    }
}

static void test_each_fault_is_named(void)
{
    static const char *const cases[][2] = {{"# only a comment\n", "is empty"},
                                           {DIGITS, "does not start with"},
                                           {"empich-key 2 " DIGITS " 3fd8a11f", "version"},
                                           {"empich-key 1 " DIGITS " 00000000", "does not match"},
                                           {LINE "0", "damaged"},
                                           {LINE "\n" LINE, "more text"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        expect_fault(cases[i][0], strlen(cases[i][0]), cases[i][1]);
}

int main(void)
{
    test_forms_that_editors_save();
    test_every_cut_and_every_changed_character();
    test_each_fault_is_named();
    return 0;
}
