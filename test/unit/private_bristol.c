/* The circuit reader: what it accepts, and what it says of the rest. */
#include <string.h>

#include "../support/check.h"
#include "base/text.h"
#include "private/shares/circuits/bristol.h"

#define HEADER "1 3\n2 1 1\n1 1\n\n"

static em_bristol circuit;
static em_error error;

static int parse(const char *file)
{
    char *text = em_text_decode(file, strlen(file), &error);
    CHECK(text);
    int status = em_bristol_parse(&circuit, text, &error);
    free(text);
    return status;
}

/* `truth` has the output for the inputs 00, 10, 01 and 11 in its bits 0 to 3. */
static void check_table(const char *file, uint64_t truth, uint32_t ands, uint32_t depth)
{
    CHECK(parse(file) == 0);
    uint64_t slots[16] = {[EM_NODE_FIRST_INPUT] = 0xa, 0xc};
    CHECK(circuit.schedule->slots <= 16);
    em_schedule_evaluate(circuit.schedule, slots);
    CHECK((slots[circuit.schedule->first_output] & 0xf) == truth);
    CHECK(circuit.schedule->ands == ands && circuit.schedule->depth == depth);
    em_schedule_free(circuit.schedule);
}

static void check_error(const char *file, const char *start)
{
    CHECK(parse(file) == -1);
    if (strncmp(error.text, start, strlen(start)) != 0)
        fprintf(stderr, "%s\n", error.text);
    CHECK(strncmp(error.text, start, strlen(start)) == 0);
}

static void accepted(void)
{
    check_table(HEADER "2 1 0 1 2 AND\n", 0x8, 1, 1);
    check_table(HEADER "2 1 0 1 2 XOR", 0x6, 0, 0);
    check_table(HEADER "1 1 0 2 INV\n", 0x5, 0, 0);
    check_table(HEADER "1 1 1 2 EQW\n", 0xc, 0, 0);
    check_table(HEADER "1 1 1 2 EQ\n", 0xf, 0, 0);
    check_table("0 2\n2 1 1\n1 1\n", 0xc, 0, 0);
    check_table(
        "\xef\xbb\xbf# and\r\n\r\n 1\t3 \r\n2 1 1 # two\r\n1 1\r\n2 1 0 1 2 and#\r\n\r\n \r\n", 0x8,
        1, 1);
    check_table("1 3\r2 1 1\r1 1\r2 1 0 1 2 And\r", 0x8, 1, 1);
    /* MAND pairs the first half with the second, and the AND that nothing needs is dropped. */
    check_table("2 5\n2 1 1\n1 1\n1 1 0 2 NOT\n4 2 0 2 1 1 3 4 MAND\n", 0x4, 1, 1);
    /* A wire may be written again. */
    check_table("3 3\n2 1 1\n1 1\n2 1 0 1 2 AND\n1 1 2 2 INV\n2 1 2 0 2 AND\n", 0x2, 2, 2);
}

static void refused(void)
{
    check_error("", "line 1: the number of gates is missing");
    check_error("16777217 3\n", "line 1: the number of gates must be from 0 to 16777216");
    check_error("1 99999999999999999999\n", "line 1: the number of wires must be");
    check_error("1 3 4\n", "line 1: the line should end before '4'");
    check_error("1 3\n1025 1\n", "line 2: the number of inputs must be from 1 to 1024");
    check_error("1 3000000\n2 1048576 1\n",
                "line 2: these values have 1048577 bits, and the limit");
    check_error("1 3\n2 2 2\n1 1\n",
                "line 2: these values have 4 bits, but the circuit has 3 wires");
    check_error("1 99\n32 32 33\n\n2 1 0 1 2 AND\n",
                "line 2: a value's width is missing. Bristol Fashion, unlike the older");
    check_error(HEADER "2 1 0 1 2 OR\n", "line 5: a gate ends with XOR");
    check_error(HEADER "2 1 0 1\n", "line 5: a gate ends with XOR");
    check_error(HEADER "1 1 0 2 AND\n", "line 5: AND cannot read 1 wires");
    check_error(HEADER "2 1 0 2 AND\n", "line 5: this gate should list 3 wires, not 2");
    check_error(HEADER "16777216 8388608 0 MAND\n", "line 5: this gate should list");
    check_error(HEADER "2 1 0 3 2 AND\n", "line 5: a wire must be from 0 to 2, not '3'");
    check_error(HEADER "2 1 0 -1 2 AND\n", "line 5: a wire must be from 0 to 2, not '-1'");
    check_error(HEADER "2 1 0 2 2 AND\n", "line 5: wire 2 is read before");
    check_error(HEADER "1 1 2 2 EQ\n", "line 5: EQ's constant must be from 0 to 1");
    check_error(HEADER "2 1 0 1 1 AND\n", "line 3: wire 2 is an output, but no gate writes it");
    check_error(HEADER "2 1 0 1 2 AND\n\n1 1 0 2 INV\n", "line 7: the first line promises only 1");
    check_error("2 3\n2 1 1\n1 1\n2 1 0 1 2 AND\n", "line 4: the file ends after 1 of its 2 gates");
}

int main(void)
{
    accepted();
    refused();
    return 0;
}
