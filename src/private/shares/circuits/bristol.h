/* The reader of circuits in Bristol Fashion. */
#ifndef EM_PRIVATE_SHARES_CIRCUITS_BRISTOL_H
#define EM_PRIVATE_SHARES_CIRCUITS_BRISTOL_H

#include "base/error.h"
#include "private/shares/circuits/schedule.h"

/* Limits, beside that on a text file's size. The last two hold for inputs and for outputs. */
#define EM_BRISTOL_MAX_GATES (1 << 24)
#define EM_BRISTOL_MAX_WIRES (1 << 24)
#define EM_BRISTOL_MAX_VALUES 1024
#define EM_BRISTOL_MAX_BITS (1 << 20)

typedef struct {
    int count, bits;
    int widths[EM_BRISTOL_MAX_VALUES];
} em_bristol_values;

typedef struct {
    em_bristol_values inputs, outputs;
    em_schedule *schedule; /* the caller frees it */
} em_bristol;

/* `text` is as em_text_decode gives it. An error's text names the line. */
EM_MUST_CHECK int em_bristol_parse(em_bristol *circuit, const char *text, em_error *error);

#endif
