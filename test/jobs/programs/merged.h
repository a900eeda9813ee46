/* Compiled in front of another test program, it makes that program's MPI_COMM_WORLD the merger of
 * two jobs, with the first one's ranks first. The environment says how they meet:
 *
 *   MERGE_SPAWN="RANKS HOSTS"   the job spawns the program again
 *   MERGE_ACCEPT=FILE           it accepts at a port whose name it writes to FILE
 *   MERGE_CONNECT=FILE          it connects to that port
 */
#ifndef EM_TEST_MERGED_H
#define EM_TEST_MERGED_H

#define _GNU_SOURCE
#include "meeting.h"

static MPI_Comm merged_world = MPI_COMM_WORLD;

static MPI_Comm spawn_again(const char *where)
{
    static char line[4096], *words[64];
    FILE *file = fopen("/proc/self/cmdline", "r");
    size_t size = fread(line, 1, sizeof line - 1, file), count = 0;
    fclose(file);
    for (char *word = line; word < line + size; word += strlen(word) + 1)
        words[count++] = word;
    char *hosts;
    int ranks = (int)strtol(where, &hosts, 10);
    return spawn_on(hosts + 1, ranks, MPI_COMM_WORLD, words);
}

static int start_merged(int wanted, int *provided)
{
    MPI_Comm other;
    MPI_Init_thread(NULL, NULL, wanted, provided);
    MPI_Comm_get_parent(&other);
    bool is_second = other != MPI_COMM_NULL || getenv("MERGE_CONNECT");
    if (other == MPI_COMM_NULL && getenv("MERGE_SPAWN"))
        other = spawn_again(getenv("MERGE_SPAWN"));
    else if (other == MPI_COMM_NULL)
        EXPECT((is_second ? connect_by_file(getenv("MERGE_CONNECT"), MPI_INFO_NULL, &other)
                          : accept_by_file(getenv("MERGE_ACCEPT"), MPI_INFO_NULL, &other)) == 0);
    MPI_Intercomm_merge(other, is_second, &merged_world);
    return MPI_Comm_free(&other);
}

#define MPI_Init(argc, argv) start_merged(MPI_THREAD_SINGLE, &(int){0})
#define MPI_Init_thread(argc, argv, wanted, provided) start_merged(wanted, provided)
#undef MPI_COMM_WORLD
#define MPI_COMM_WORLD merged_world

#endif
