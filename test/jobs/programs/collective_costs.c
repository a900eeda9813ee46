/* collective_costs ROOT [COLLECTIVE ALGORITHMS BYTES]...
 *
 * Makes each call with blocks of BYTES, after writing MPIR_CVAR_ENCRYPT_ALGORITHMS, and checks its
 * result. Each rank writes a line of counters for each call to the file costs.RANK. Nothing else is
 * sent. FORBID lists the ranks, as digits, that forbid themselves to copy between processes. */
#include "each_collective.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

static counter counters[] = {{.name = "encrypt_coll_bytes_sealed"},
                             {.name = "encrypt_coll_bytes_opened"},
                             {.name = "encrypt_coll_messages"},
                             {.name = "encrypt_coll_steps"},
                             {.name = "encrypt_coll_bytes_copied_once"}};

/* As a container's profile does. */
static void forbid_copying(void)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 2, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_writev, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
    };
    struct sock_fprog filter = {COUNT_OF(steps), steps};
    EXPECT(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    EXPECT(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
}

static void make_call(call *it, int items)
{
    int rank = rank_in(it->comm), ranks = size_of(it->comm);
    long sent = (long)items * blocks_sent(it), received = (long)items * blocks_received(it);
    int *out = calloc((size_t)sent + 1, sizeof *out),
        *in = calloc((size_t)received + 1, sizeof *in);
    for (long i = 0; i < sent; i++)
        out[i] = input_of(rank, i);
    if (it->kind == BCAST && rank == it->root)
        memcpy(in, out, (size_t)items * sizeof *in);
    it->sent = buffer_of(out, items, MPI_INT);
    it->received = buffer_of(in, items, MPI_INT);
    begin_call(it);
    end_call(it);
    for (long i = 0; i < received; i++) {
        int expected = result_of(it, rank, ranks, items, i);
        EXPECT(expected == UNDEFINED || in[i] == expected);
    }
    free(out);
    free(in);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    int rank = rank_in(MPI_COMM_WORLD);
    const char *forbidding = getenv("FORBID");
    if (forbidding && strchr(forbidding, '0' + rank))
        forbid_copying();
    char name[32];
    snprintf(name, sizeof name, "costs.%d", rank);
    FILE *file = fopen(name, "w");
    EXPECT(file != NULL && argc % 3 == 2);

    for (int at = 2; at < argc; at += 3) {
        call it = {.kind = collective_named(argv[at]),
                   .how = (form)(at / 3 % FORM_COUNT),
                   .comm = MPI_COMM_WORLD,
                   .root = (int)strtol(argv[1], NULL, 10),
                   .op = MPI_SUM};
        write_setting("MPIR_CVAR_ENCRYPT_ALGORITHMS", argv[at + 1]);
        long long before[COUNT_OF(counters)];
        for (int i = 0; i < COUNT_OF(counters); i++)
            before[i] = read_counter(&counters[i]);
        make_call(&it, (int)(strtol(argv[at + 2], NULL, 10) / (long)sizeof(int)));
        for (int i = 0; i < COUNT_OF(counters); i++)
            fprintf(file, "%lld ", read_counter(&counters[i]) - before[i]);
        fputc('\n', file);
    }
    EXPECT(fclose(file) == 0);
    return say_done();
}
