#include "tools/bench_private/parties.h"

#include <errno.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "keys/identity.h"
#include "tools/cli.h"

#define FEWEST_PARTIES 3

static EMPICH_Federation federation;

static _Noreturn void give_up(const char *what, const char *why)
{
    fprintf(stderr, "empich bench: %s: %s\n", what, why);
    MPI_Abort(MPI_COMM_WORLD, EM_EXIT_FAILED);
    exit(EM_EXIT_FAILED);
}

/* The socket keeps the port from others, and the party's own door may still listen there. */
static int reserve_port(int *port)
{
    struct sockaddr_in address = {.sin_family = AF_INET};
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof address) ||
        setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) ||
        getsockname(fd, (struct sockaddr *)&address, &(socklen_t){sizeof address}))
        give_up("no port for a party", strerror(errno));
    *port = ntohs(address.sin_port);
    return fd;
}

typedef struct {
    char folder[1024], identity[1040], roster[1040];
    int reserved;
} party_files;

/* Collective over `firsts`, the first rank of each party. */
static void write_files(party_files *files, MPI_Comm firsts, bool is_one_host)
{
    int party = 0, parties = 0;
    MPI_Comm_rank(firsts, &party);
    MPI_Comm_size(firsts, &parties);
    const char *temporary = getenv("TMPDIR");
    (void)snprintf(files->folder, sizeof files->folder, "%.999s/empich-XXXXXX",
                   temporary && *temporary ? temporary : "/tmp");
    if (!mkdtemp(files->folder))
        give_up(files->folder, strerror(errno));
    (void)sprintf(files->identity, "%s/identity", files->folder);
    (void)sprintf(files->roster, "%s/roster", files->folder);

    static em_party lines[EM_PARTIES_MAX];
    em_party own = {.host = "localhost"};
    em_error error;
    (void)sprintf(own.name, "party%03d", party);
    if (!is_one_host)
        (void)gethostname(own.host, sizeof own.host - 1);
    files->reserved = reserve_port(&own.port);
    if (em_identity_create(files->identity, &own, &error))
        give_up("no identity for a party", error.text);
    MPI_Allgather(&own, sizeof own, MPI_BYTE, lines, sizeof own, MPI_BYTE, firsts);
    FILE *roster = fopen(files->roster, "w");
    for (int i = 0; roster && i < parties; i++)
        em_party_print(&lines[i], roster);
    if (!roster || fclose(roster))
        give_up(files->roster, strerror(errno));
}

static int leave(MPI_Comm comm, int key, void *value, void *unused)
{
    (void)comm;
    (void)value;
    (void)unused;
    MPI_Comm_free_keyval(&key);
    return EMPICH_Federation_leave(&federation);
}

static void join(MPI_Comm party, const party_files *files)
{
    char bound[16];
    MPI_Info info;
    (void)sprintf(bound, "%d", EM_BENCH_BOUND);
    MPI_Info_create(&info);
    MPI_Info_set(info, "bound", bound);
    MPI_Info_set(info, "timeout", "60");
    EMPICH_Federation_join(party, files->roster, files->identity, info, &federation);
    MPI_Info_free(&info);

    /* MPI_Finalize deletes this attribute before anything else. */
    int key = 0;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, leave, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
}

EMPICH_Federation em_bench_federation(const em_point *point)
{
    if (federation)
        return federation;
    em_location place = em_job_locate(point->comm);
    if (point->ranks < FEWEST_PARTIES || place.hosts > EM_PARTIES_MAX)
        give_up(point->kind->name, "this case takes three ranks or more, on up to 256 hosts");
    int number =
        place.hosts < FEWEST_PARTIES ? point->rank * FEWEST_PARTIES / point->ranks : place.host;
    MPI_Comm party, firsts;
    int rank = 0;
    MPI_Comm_split(point->comm, number, 0, &party);
    MPI_Comm_rank(party, &rank);
    MPI_Comm_split(point->comm, rank == 0 ? 0 : MPI_UNDEFINED, number, &firsts);

    party_files files = {0};
    if (rank == 0)
        write_files(&files, firsts, place.hosts == 1);
    join(party, &files);
    if (rank == 0) {
        close(files.reserved);
        (void)remove(files.identity);
        (void)remove(files.roster);
        (void)remove(files.folder);
        MPI_Comm_free(&firsts);
    }
    MPI_Comm_free(&party);
    return federation;
}
