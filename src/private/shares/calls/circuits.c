/* The EMPICH_Circuit calls. */
#include <stdlib.h>
#include <string.h>

#include "base/text_file.h"
#include "private/errors.h"
#include "private/shares/calls/operation.h"
#include "private/shares/circuits/bristol.h"
#include "private/shares/protocols/gates.h"

struct EMPICH_Circuit_s {
    em_bristol file;
    uint8_t digest[EM_HASH_BYTES]; /* of what it computes, however it was saved */
};

static void find_digest(EMPICH_Circuit circuit)
{
    const em_schedule *schedule = circuit->file.schedule;
    uint32_t phases = em_schedule_phases(schedule);
    em_hash(circuit->digest, &circuit->file.inputs, sizeof circuit->file.inputs,
            &circuit->file.outputs, sizeof circuit->file.outputs);
    em_hash(circuit->digest, circuit->digest, EM_HASH_BYTES, schedule->starts,
            (phases + 1) * sizeof *schedule->starts);
    em_hash(circuit->digest, circuit->digest, EM_HASH_BYTES, schedule->gates,
            schedule->starts[phases] * sizeof *schedule->gates);
}

/* Returns whether all ranks are well, and otherwise gives each the error of the first that is not.
 */
static bool agree(MPI_Comm comm, bool is_well, em_error *error)
{
    int rank = 0, ranks = 0;
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &ranks);
    int first = is_well ? ranks : rank;
    MPI_Allreduce(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, comm);
    if (first < ranks)
        MPI_Bcast(error->text, sizeof error->text, MPI_CHAR, first, comm);
    return is_well && first == ranks;
}

static char *spread_text(MPI_Comm comm, const char *path, em_error *error)
{
    int rank = 0;
    MPI_Comm_rank(comm, &rank);
    char *text = rank == 0 && path ? em_text_file_read(path, error) : NULL;
    int size = text ? (int)strlen(text) + 1 : 1;
    MPI_Bcast(&size, 1, MPI_INT, 0, comm);
    if (rank != 0 && !(text = malloc((size_t)size)))
        em_fail(error, "out of memory");
    if (rank == 0 && !path)
        em_fail(error, "the path is NULL");
    if (!agree(comm, text, error)) {
        free(text);
        return NULL;
    }
    MPI_Bcast(text, size, MPI_CHAR, 0, comm);
    return text;
}

int EMPICH_Circuit_read(MPI_Comm comm, const char *path, EMPICH_Circuit *circuit)
{
    if (comm == MPI_COMM_NULL || !circuit)
        return em_raise(comm == MPI_COMM_NULL ? MPI_COMM_SELF : comm, __func__, MPI_ERR_ARG,
                        &(em_error){"the communicator or the pointer for the result is null"});
    em_error cause = {"out of memory"}, error;
    char *text = spread_text(comm, path, &cause);
    *circuit = text ? calloc(1, sizeof **circuit) : NULL;
    bool is_read =
        text && agree(comm, *circuit && !em_bristol_parse(&(*circuit)->file, text, &cause), &cause);
    free(text);
    if (is_read) {
        find_digest(*circuit);
        return MPI_SUCCESS;
    }
    EMPICH_Circuit_free(circuit);
    em_fail(&error, "%.160s: %.800s", path ? path : "the circuit", cause.text);
    return em_raise(comm, __func__, MPI_ERR_BAD_FILE, &error);
}

static int refuse_null(const char *call)
{
    return em_raise(MPI_COMM_SELF, call, MPI_ERR_ARG,
                    &(em_error){"the circuit is EMPICH_CIRCUIT_NULL"});
}

int EMPICH_Circuit_describe(EMPICH_Circuit circuit, int *inputs, int *outputs, MPI_Count *ands,
                            int *depth)
{
    if (!circuit)
        return refuse_null(__func__);
    if (inputs)
        *inputs = circuit->file.inputs.count;
    if (outputs)
        *outputs = circuit->file.outputs.count;
    if (ands)
        *ands = circuit->file.schedule->ands;
    if (depth)
        *depth = (int)circuit->file.schedule->depth;
    return MPI_SUCCESS;
}

static void copy_widths(int widths[], const em_bristol_values *values)
{
    if (widths)
        memcpy(widths, values->widths, (size_t)values->count * sizeof *widths);
}

int EMPICH_Circuit_widths(EMPICH_Circuit circuit, int inputs[], int outputs[])
{
    if (!circuit)
        return refuse_null(__func__);
    copy_widths(inputs, &circuit->file.inputs);
    copy_widths(outputs, &circuit->file.outputs);
    return MPI_SUCCESS;
}

static bool check_widths(em_share_operation *op, const em_bristol_values *inputs)
{
    for (int i = 0; i < inputs->count; i++)
        if (op->operands[i]->shape.width != (unsigned)inputs->widths[i])
            return em_operation_refuse(op, MPI_ERR_TYPE,
                                       "input %d has width %u, where the circuit takes %d", i,
                                       op->operands[i]->shape.width, inputs->widths[i]);
    return true;
}

int EMPICH_Circuit_evaluate(EMPICH_Circuit circuit, const EMPICH_Share inputs[],
                            EMPICH_Share outputs[])
{
    if (!circuit)
        return refuse_null(__func__);
    const em_bristol *file = &circuit->file;
    em_share *made[EM_BRISTOL_MAX_VALUES];
    em_shape shapes[EM_BRISTOL_MAX_VALUES];
    em_share_operation op = {.name = __func__,
                             .operands = inputs,
                             .operand_count = file->inputs.count,
                             .takes = EM_TAKES_BITS,
                             .results = outputs,
                             .made = made,
                             .result_count = file->outputs.count,
                             .data = circuit->digest,
                             .data_bytes = sizeof circuit->digest};
    if (!em_operation_check(&op) || !check_widths(&op, &file->inputs))
        return em_operation_end(&op);
    for (int i = 0; i < file->outputs.count; i++)
        shapes[i] = em_bits(inputs[0]->shape.count, (unsigned)file->outputs.widths[i]);
    if (em_operation_begin(&op, shapes) && op.computes)
        em_shares_evaluate(file->schedule, file->inputs.count, inputs, file->outputs.count, made);
    return em_operation_end(&op);
}

int EMPICH_Circuit_free(EMPICH_Circuit *circuit)
{
    if (circuit && *circuit) {
        em_schedule_free((*circuit)->file.schedule);
        free(*circuit);
        *circuit = EMPICH_CIRCUIT_NULL;
    }
    return MPI_SUCCESS;
}
