/* A key file's text. What is accepted reads the same with a byte order mark and more blank lines.
 */
#include "keys/key_file.h"

#include <string.h>

#include "../support/check.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    uint8_t key[EM_KEY_BYTES], again[EM_KEY_BYTES];
    const char *problem = em_key_file_parse(key, (const char *)data, size);
    if (problem) {
        CHECK(*problem && memcmp(key, (uint8_t[EM_KEY_BYTES]){0}, sizeof key) == 0);
        return 0;
    }
    char text[EM_SECRET_FILE_MAX_BYTES] = "\xef\xbb\xbf\r\n";
    size_t start = strlen(text);
    if (data[0] == 0xef || start + size > sizeof text)
        return 0;
    memcpy(text + start, data, size);
    CHECK(!em_key_file_parse(again, text, start + size) && memcmp(key, again, sizeof key) == 0);
    return 0;
}
