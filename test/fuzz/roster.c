/* The text of a roster or an identity. A roster that is accepted reads the same once printed. */
#include <string.h>

#include "../support/check.h"
#include "base/text.h"
#include "keys/identity.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static em_roster roster, again;
    em_identity identity;
    const char *fault = em_identity_parse(&identity, (const char *)data, size);
    CHECK(fault || strlen(identity.name) < sizeof identity.name);

    em_error error;
    char *text = em_text_decode((const char *)data, size, &error), *printed = NULL;
    if (text && em_roster_parse(&roster, text, &error) == 0) {
        FILE *stream = open_memstream(&printed, &size);
        for (int i = 0; i < roster.size; i++)
            em_party_print(&roster.parties[i], stream);
        CHECK(fclose(stream) == 0 && em_roster_parse(&again, printed, &error) == 0);
        CHECK(again.size == roster.size && memcmp(again.hash, roster.hash, EM_HASH_BYTES) == 0);
    }
    free(printed);
    free(text);
    return 0;
}
