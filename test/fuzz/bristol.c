/* A circuit's text. An error names a line, and what is accepted stays within its slots. */
#include "private/shares/circuits/bristol.h"

#include <string.h>

#include "../support/check.h"
#include "base/text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static em_bristol circuit;
    em_error error;
    char *text = em_text_decode((const char *)data, size, &error);
    if (text && em_bristol_parse(&circuit, text, &error)) {
        CHECK(strncmp(error.text, "line ", 5) == 0 && !circuit.schedule);
    } else if (text) {
        const em_schedule *schedule = circuit.schedule;
        CHECK(schedule->first_output >= EM_NODE_FIRST_INPUT + (uint32_t)circuit.inputs.bits);
        CHECK(schedule->slots == schedule->first_output + (uint32_t)circuit.outputs.bits);
        uint64_t *slots = calloc(schedule->slots, sizeof *slots);
        CHECK(slots);
        em_schedule_evaluate(schedule, slots);
        for (uint32_t i = 0; i < schedule->slots; i++)
            CHECK(slots[i] == 0 || slots[i] == UINT64_MAX);
        free(slots);
        em_schedule_free(circuit.schedule);
    }
    free(text);
    return 0;
}
