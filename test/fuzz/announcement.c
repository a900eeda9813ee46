/* A launcher's output. The first byte says how the rest is split into reads, which must change
 * nothing. Output without an announcement passes whole. */
#include <string.h>

#include "../support/check.h"
#include "pm/public_key.h"

static FILE *events;
static bool saw_key;

static void on_key(uint32_t proxy_id, const char *text)
{
    static const em_ticket ticket = {.trust = EM_TRUST_LAUNCHER};
    uint8_t key[EM_PUBLIC_KEY_BYTES];
    em_error error;
    int result = em_public_key_read(key, &ticket, proxy_id, text, &error);
    CHECK(strlen(text) == 2 * sizeof key || result != 0);
    (void)fprintf(events, "<%u %s>", (unsigned)proxy_id, text);
    saw_key = true;
}

static void on_output(const char *bytes, size_t size)
{
    (void)fwrite(bytes, 1, size, events);
}

static char *filter_all(const char *bytes, size_t size, size_t step, size_t *result_size)
{
    char *result;
    events = open_memstream(&result, result_size);
    em_announcement_filter filter = {.on_key = on_key, .on_output = on_output};
    for (size_t at = 0; at < size; at += step)
        em_announcement_filter_feed(&filter, bytes + at, size - at < step ? size - at : step);
    em_announcement_filter_flush(&filter);
    CHECK(fclose(events) == 0);
    return result;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size-- == 0)
        return 0;
    const char *output = (const char *)data + 1;
    size_t whole_size, split_size;
    saw_key = false;
    char *whole = filter_all(output, size, size, &whole_size);
    char *split = filter_all(output, size, 1 + (size_t)data[0], &split_size);
    CHECK(whole_size == split_size && memcmp(whole, split, whole_size) == 0);
    CHECK(saw_key || (whole_size == size && memcmp(whole, output, size) == 0));
    free(whole);
    free(split);
    return 0;
}
