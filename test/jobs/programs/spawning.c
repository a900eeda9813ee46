/* Usage: spawning SCENE [ARGUMENT...]
 * Each scene is played by the first job and, with the same arguments, by the jobs that it spawns.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dirent.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>

#include "meeting.h"

#define WORLD MPI_COMM_WORLD
#define ODD_WORD "a b\"\\\n\xff"

static char **words;
static MPI_Comm parent;

static int ranks_in(MPI_Comm comm)
{
    int size;
    MPI_Comm_size(comm, &size);
    return size;
}

static MPI_Comm meet(const char *hosts, int ranks)
{
    return parent != MPI_COMM_NULL ? parent : spawn_on(hosts, ranks, WORLD, words);
}

static void check_sum(MPI_Comm comm)
{
    int sum = own_rank_in(comm), size = ranks_in(comm);
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, comm);
    EXPECT(sum == size * (size - 1) / 2);
}

static MPI_Comm merge(MPI_Comm other, bool is_second)
{
    MPI_Comm merged;
    MPI_Intercomm_merge(other, is_second, &merged);
    check_sum(merged);
    return merged;
}

static void describe(void)
{
    char host[64], folder[256];
    int *program, is_known;
    gethostname(host, sizeof host);
    MPI_Comm_get_attr(WORLD, MPI_APPNUM, &program, &is_known);
    printf("child %d of %d: program %d on %s in %s with %s", own_rank_in(WORLD), ranks_in(WORLD),
           *program, host, basename(getcwd(folder, sizeof folder)), getenv("GIVEN") ?: "nothing");
    for (char **word = words + 2; *word; word++)
        printf(" [%s]", strcmp(*word, ODD_WORD) ? *word : "odd");
    printf("\n");
}

/* Three programs: on host2 in "inner", on host1, and wherever there is room. */
static void places(void)
{
    MPI_Comm other = parent;
    if (other == MPI_COMM_NULL) {
        char *odd[] = {"places", ":", "-n", "", ODD_WORD, NULL}, *plain[] = {"places", NULL};
        MPI_Info infos[] = {info_of("host", "host2"), info_of("host", "host1"), MPI_INFO_NULL};
        MPI_Info_set(infos[0], "wdir", "inner");
        int codes[] = {1, 1, 1, 1};
        MPI_Comm_spawn_multiple(3, (char *[]){words[0], words[0], words[0]},
                                (char **[]){plain, odd, plain}, (int[]){2, 1, 1}, infos,
                                ranks_in(WORLD) - 1, WORLD, &other, codes);
        EXPECT(!codes[0] && !codes[1] && !codes[2] && !codes[3]);
    } else {
        describe();
    }
    talk(other);
    MPI_Comm merged = merge(other, false), node;
    EXPECT((own_rank_in(merged) == own_rank_in(WORLD)) == (parent == MPI_COMM_NULL));
    MPI_Win window;
    int *own;
    MPI_Comm_split_type(merged, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Win_allocate_shared(sizeof *own, 1, MPI_INFO_NULL, node, &own, &window);
    MPI_Win_free(&window);
    MPI_Comm_free(&node);
    MPI_Comm_free(&merged);
    MPI_Comm_disconnect(&other);
}

/* The ranks of `all` whose `side` is 0 and 1 become the two groups of an intercommunicator. */
static void pair_off(MPI_Comm all, int side, int other_leader)
{
    MPI_Comm own, other;
    MPI_Comm_split(all, side, 0, &own);
    if (side == MPI_UNDEFINED)
        return;
    MPI_Intercomm_create(own, 0, all, other_leader, 7, &other);
    talk(other);
    MPI_Comm_free(&other);
    MPI_Request request;
    MPI_Comm_idup(own, &other, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    check_sum(other);
    MPI_Comm_free(&other);
    MPI_Comm_free(&own);
}

static void reverse(MPI_Comm all)
{
    MPI_Group group, reversed;
    MPI_Comm made;
    MPI_Comm_group(all, &group);
    MPI_Group_range_incl(group, 1, (int[][3]){{ranks_in(all) - 1, 0, -1}}, &reversed);
    MPI_Comm_create_group(all, reversed, 0, &made);
    EXPECT(own_rank_in(made) == ranks_in(all) - 1 - own_rank_in(all));
    check_sum(made);
    MPI_Comm_free(&made);
    MPI_Comm_create(all, reversed, &made);
    check_sum(made);
    MPI_Comm_free(&made);
}

/* A job of one spawns "left" and "right", and "right" spawns "grandchild", each of two ranks. Then
 * all seven make one communicator, in that order. With TWO_FAMILIES set, "right" is started apart.
 */
static void relatives(void)
{
    const char *role = words[2] ? words[2] : "first";
    MPI_Comm group, bridge = parent, across;
    if (strcmp(role, "right") == 0 && bridge == MPI_COMM_NULL)
        connect_by_file("port", MPI_INFO_NULL, &bridge);
    if (strcmp(role, "first") == 0) {
        MPI_Comm left = spawn_on("host2", 2, WORLD, (char *[]){words[0], words[1], "left", NULL});
        if (getenv("TWO_FAMILIES"))
            accept_by_file("port", MPI_INFO_NULL, &bridge);
        else
            bridge =
                spawn_on("host1,host2", 2, WORLD, (char *[]){words[0], words[1], "right", NULL});
        group = merge(left, false);
    } else if (strcmp(role, "right") == 0) {
        group =
            merge(spawn_on(NULL, 2, WORLD, (char *[]){words[0], words[1], "grand", NULL}), false);
    } else {
        group = merge(parent, true);
    }
    MPI_Intercomm_create(group, 0, bridge, 0, 5, &across);
    talk(across);
    MPI_Comm all = merge(across, ranks_in(group) == 4);
    int rank = own_rank_in(all);
    reverse(all);
    pair_off(all, rank % 2, 1 - rank % 2);
    pair_off(all, rank == 1 || rank == 2 ? 0 : rank >= 5 ? 1 : MPI_UNDEFINED, rank < 5 ? 5 : 1);
    printf("%s is %d\n", role, rank);
}

/* The two disconnect, and meet again and again at a port whose name is published. */
static void names(void)
{
    char port[MPI_MAX_PORT_NAME];
    bool is_child = parent != MPI_COMM_NULL;
    if (!is_child) {
        MPI_Open_port(MPI_INFO_NULL, port);
        MPI_Publish_name("a service = 1", MPI_INFO_NULL, port);
    }
    MPI_Comm other = meet("host2", 2);
    if (is_child)
        MPI_Lookup_name("a service = 1", MPI_INFO_NULL, port);
    for (int round = 0; round < 10; round++) {
        MPI_Comm_disconnect(&other);
        (is_child ? MPI_Comm_connect : MPI_Comm_accept)(port, MPI_INFO_NULL, 0, WORLD, &other);
        talk(other);
    }
    if (is_child)
        return;
    MPI_Unpublish_name("a service = 1", MPI_INFO_NULL, port);
    EXPECT(show_error(MPI_Lookup_name("a service = 1", MPI_INFO_NULL, port)));
}

/* Compares the remote group with `kept`, and disconnects. */
static void expect_same(MPI_Group kept, MPI_Comm other, bool is_same)
{
    MPI_Group group;
    int likeness, rank;
    MPI_Comm_remote_group(other, &group);
    MPI_Group_compare(kept, group, &likeness);
    MPI_Group_translate_ranks(kept, 1, (int[]){0}, group, &rank);
    EXPECT(likeness == (is_same ? MPI_IDENT : MPI_UNEQUAL));
    EXPECT(rank == (is_same ? 0 : MPI_UNDEFINED));
    MPI_Group_free(&group);
    MPI_Comm_disconnect(&other);
}

/* A group outlives its disconnect. A second job comes and goes, and then the first returns. */
static void kept_group(void)
{
    MPI_Group kept;
    MPI_Comm other = meet("host2", 1);
    MPI_Comm_remote_group(other, &kept);
    MPI_Comm_disconnect(&other);
    if (words[2])
        return;
    if (parent == MPI_COMM_NULL) {
        char *second[] = {words[0], words[1], "second", NULL};
        expect_same(kept, spawn_on("host2", 1, WORLD, second), false);
        accept_by_file("port", MPI_INFO_NULL, &other);
    } else {
        connect_by_file("port", MPI_INFO_NULL, &other);
    }
    expect_same(kept, other, true);
    printf("compared\n");
}

/* Usage: algorithm NAME. Only the parents choose it. */
static void algorithm(void)
{
    if (parent == MPI_COMM_NULL) {
        MPI_T_cvar_handle handle;
        int index;
        MPI_T_init_thread(MPI_THREAD_SINGLE, &(int){0});
        MPI_T_cvar_get_index("MPIR_CVAR_ENCRYPT_ALLREDUCE", &index);
        MPI_T_cvar_handle_alloc(index, NULL, &handle, &(int){0});
        EXPECT(MPI_T_cvar_write(handle, words[2]) == MPI_SUCCESS);
    }
    merge(meet("host2", 2), parent != MPI_COMM_NULL);
}

/* Usage: fail parent|child connected|disconnected FILE. The other lives until FILE exists. */
static void fail(void)
{
    MPI_Comm other = meet("host2,host1", 2);
    talk(other);
    if (strcmp(words[3], "disconnected") != 0)
        MPI_Barrier(other);
    else if (usleep(own_rank_in(WORLD) == 0 ? 200000 : 0) == 0) /* the failing rank is first */
        MPI_Comm_disconnect(&other);
    if ((strcmp(words[2], "child") == 0) == (parent != MPI_COMM_NULL)) {
        if (own_rank_in(WORLD) == ranks_in(WORLD) - 1)
            raise(SIGKILL);
        MPI_Barrier(WORLD);
    }
    if (other != MPI_COMM_NULL)
        MPI_Recv(NULL, 0, MPI_BYTE, 0, 0, other, MPI_STATUS_IGNORE);
    await_file(words[4]);
    check_sum(WORLD);
    talk(spawn_on(NULL, 1, WORLD, (char *[]){words[0], "talk", NULL}));
    printf("survived\n");
}

/* Usage: outlast inter|merged. Only the jobs' last ranks keep a communicator, and one fails. */
static void outlast(void)
{
    bool is_child = parent != MPI_COMM_NULL, is_merged = strcmp(words[2], "merged") == 0;
    MPI_Comm other = meet("host2", 2), kept;
    MPI_Comm whole = is_merged ? merge(other, is_child) : other;
    MPI_Comm_split(whole, own_rank_in(WORLD) == 1 ? 0 : MPI_UNDEFINED, 0, &kept);
    if (is_merged)
        MPI_Comm_disconnect(&whole);
    MPI_Comm_disconnect(&other);
    MPI_Barrier(WORLD);
    if (kept != MPI_COMM_NULL && is_child)
        raise(SIGKILL);
    if (kept != MPI_COMM_NULL)
        MPI_Recv(NULL, 0, MPI_BYTE, is_merged, 0, kept, MPI_STATUS_IGNORE);
}

static void talk_once(void)
{
    talk(meet(words[2], 2));
}

/* The children get an argument that no launcher has carried, and the variable SECRET. */
static void secret(void)
{
    char word[] = "swordfish";
    if (parent == MPI_COMM_NULL) {
        talk(spawn_on(words[2], 2, WORLD, (char *[]){words[0], words[1], word, NULL}));
        return;
    }
    EXPECT(strcmp(words[2], word) == 0);
    EXPECT(strcmp(getenv("SECRET") ?: "", "barracuda") == 0);
    talk(parent);
    printf("heard\n");
}

/* A child's sends that the parent receives only once the child is in MPI_Finalize. */
static void unfinished(void)
{
    MPI_Comm other = meet("host2", 1);
    int size = 3000000;
    uint8_t *bytes = pattern_new((size_t)size, parent != MPI_COMM_NULL);
    MPI_Request request;
    for (int count = size; count > 0; count /= 1000) {
        if (parent != MPI_COMM_NULL) {
            MPI_Issend(bytes, count, MPI_BYTE, 0, 0, other, &request);
            MPI_Request_free(&request);
            continue;
        }
        usleep(100000);
        MPI_Recv(bytes, count, MPI_BYTE, 0, 0, other, MPI_STATUS_IGNORE);
        EXPECT(has_pattern(bytes, (size_t)count, 1));
    }
}

static void try_to_spawn(char *command, const char *key, const char *value)
{
    MPI_Comm other;
    int codes[2] = {0};
    int error =
        MPI_Comm_spawn(command, MPI_ARGV_NULL, 2, info_of(key, value), 0, WORLD, &other, codes);
    EXPECT(show_error(error) && codes[0] == MPI_ERR_SPAWN && codes[1] == MPI_ERR_SPAWN);
}

/* Usage: mistakes PLAINTEXT_PROGRAM */
static void mistakes(void)
{
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    try_to_spawn("no-such-program", "", NULL);
    try_to_spawn("true", "", NULL);
    try_to_spawn(words[2], "", NULL);
    try_to_spawn(words[0], "wdir", "no-such-folder");
    try_to_spawn(words[0], "host", "no-such-host");
    try_to_spawn(words[0], "host", "host1:many");
    try_to_spawn(words[0], "hostfile", "no-such-file");
    talk(spawn_on(NULL, 1, WORLD, (char *[]){words[0], "talk", NULL}));
}

static int count_descriptors(pid_t pid)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/fd", (int)pid);
    DIR *folder = opendir(path);
    int count = 0;
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

/* Usage: repeat TIMES disconnect|free HOSTS. It prints what it holds after each spawn, and the
 * time.
 */
static void repeat(void)
{
    bool is_child = parent != MPI_COMM_NULL;
    for (int i = 0; i < (is_child ? 1 : strtol(words[2], NULL, 10)); i++) {
        double start = MPI_Wtime();
        MPI_Comm other = meet(words[4], 2);
        double seconds = MPI_Wtime() - start;
        talk(other);
        MPI_Comm merged = merge(other, is_child);
        MPI_Comm_free(&merged);
        (strcmp(words[3], "free") == 0 ? MPI_Comm_free : MPI_Comm_disconnect)(&other);
        struct mallinfo2 heap = mallinfo2();
        if (!is_child)
            printf("%zu %ld %d %f\n", heap.uordblks + heap.hblkhd, status_kib("VmSize:"),
                   count_descriptors(getpid()), seconds);
    }
}

static void *spawn_from_thread(void *comm)
{
    for (int i = 0; i < 2; i++) {
        MPI_Comm other = spawn_on(NULL, 1, *(MPI_Comm *)comm, (char *[]){words[0], "talk", NULL});
        talk(other);
        MPI_Comm_disconnect(&other);
    }
    return NULL;
}

static void threads(void)
{
    enum { COUNT = 3 };
    pthread_t ids[COUNT];
    MPI_Comm comms[COUNT];
    for (int i = 0; i < COUNT; i++) {
        MPI_Comm_dup(WORLD, &comms[i]);
        pthread_create(&ids[i], NULL, spawn_from_thread, &comms[i]);
    }
    for (int i = 0; i < COUNT; i++)
        pthread_join(ids[i], NULL);
}

/* The children stay until something ends them. */
static void linger(void)
{
    MPI_Comm other = meet("host2", 1);
    MPI_Comm_disconnect(&other);
    if (parent == MPI_COMM_NULL)
        return;
    printf("lingering\n");
    fflush(stdout);
    pause();
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {{"places", places},         {"relatives", relatives},
                  {"names", names},           {"fail", fail},
                  {"talk", talk_once},        {"unfinished", unfinished},
                  {"mistakes", mistakes},     {"repeat", repeat},
                  {"threads", threads},       {"linger", linger},
                  {"secret", secret},         {"outlast", outlast},
                  {"kept-group", kept_group}, {"algorithm", algorithm}};
    static char buffer[BUFSIZ];
    words = argv;
    MPI_Init_thread(&argc, &argv,
                    strcmp(words[1], "threads") ? MPI_THREAD_SINGLE : MPI_THREAD_MULTIPLE,
                    &(int){0});
    setvbuf(stdout, buffer, _IOLBF, sizeof buffer);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    MPI_Comm_get_parent(&parent);
    for (size_t i = 0; i < sizeof scenes / sizeof *scenes; i++) {
        if (strcmp(words[1], scenes[i].name) == 0)
            scenes[i].play();
    }
    return MPI_Finalize();
}
