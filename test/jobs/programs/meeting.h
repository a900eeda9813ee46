/* The ways in which the tests' jobs meet. */
#ifndef EM_TEST_MEETING_H
#define EM_TEST_MEETING_H

#include <unistd.h>

#include "pattern.h"

static inline int own_rank_in(MPI_Comm comm)
{
    int rank;
    MPI_Comm_rank(comm, &rank);
    return rank;
}

static inline MPI_Info info_of(const char *key, const char *value)
{
    MPI_Info info;
    MPI_Info_create(&info);
    if (value && *value)
        MPI_Info_set(info, key, value);
    return info;
}

/* `words` is a command and its arguments. `hosts` may be NULL. */
static inline MPI_Comm spawn_on(const char *hosts, int ranks, MPI_Comm comm, char **words)
{
    MPI_Comm children;
    MPI_Info info = info_of("host", hosts);
    MPI_Comm_spawn(words[0], words + 1, ranks, info, 0, comm, &children, MPI_ERRCODES_IGNORE);
    MPI_Info_free(&info);
    return children;
}

static inline void await_file(const char *path)
{
    while (access(path, F_OK) != 0)
        usleep(10000);
}

static inline void write_whole(const char *path, const char *line)
{
    char draft[4096];
    snprintf(draft, sizeof draft, "%s.draft", path);
    FILE *file = fopen(draft, "w");
    EXPECT(file && fprintf(file, "%s\n", line) > 0 && !fclose(file) && !rename(draft, path));
}

static inline int accept_by_file(const char *path, MPI_Info info, MPI_Comm *other)
{
    char port[MPI_MAX_PORT_NAME] = "";
    if (own_rank_in(MPI_COMM_WORLD) == 0) {
        MPI_Open_port(MPI_INFO_NULL, port);
        write_whole(path, port);
    }
    int error = MPI_Comm_accept(port, info, 0, MPI_COMM_WORLD, other);
    if (port[0])
        MPI_Close_port(port);
    return error;
}

static inline int connect_by_file(const char *path, MPI_Info info, MPI_Comm *other)
{
    char port[MPI_MAX_PORT_NAME] = "";
    await_file(path);
    FILE *file = fopen(path, "r");
    EXPECT(file && fread(port, 1, sizeof port - 1, file) > 0 && !fclose(file));
    return MPI_Comm_connect(port, info, 0, MPI_COMM_WORLD, other);
}

/* Every rank of each group hears from every rank of the other, in a short and a long message. */
static inline void talk(MPI_Comm other)
{
    int rank = own_rank_in(other), count;
    MPI_Comm_remote_size(other, &count);
    for (int size = 100; size < 200000; size *= 1000) {
        uint8_t *out = pattern_new((size_t)size, rank), *in = pattern_new((size_t)size, 99);
        MPI_Request sends[count];
        for (int peer = 0; peer < count; peer++)
            MPI_Isend(out, size, MPI_BYTE, peer, 1, other, &sends[peer]);
        for (int peer = 0; peer < count; peer++) {
            MPI_Recv(in, size, MPI_BYTE, peer, 1, other, MPI_STATUS_IGNORE);
            EXPECT(has_pattern(in, (size_t)size, peer));
        }
        for (int peer = 0; peer < count; peer++)
            MPI_Wait(&sends[peer], MPI_STATUS_IGNORE);
        free(out);
        free(in);
    }
}

/* Prints the error's class and text on one line, and returns true if there is one. */
static inline bool show_error(int error)
{
    char text[MPI_MAX_ERROR_STRING];
    int length, class;
    if (error == MPI_SUCCESS)
        return false;
    MPI_Error_class(error, &class);
    MPI_Error_string(error, text, &length);
    for (char *end; (end = strchr(text, '\n'));)
        *end = ' ';
    printf("%s %s\n",
           class == MPI_ERR_PORT    ? "MPI_ERR_PORT"
           : class == MPI_ERR_SPAWN ? "MPI_ERR_SPAWN"
           : class == MPI_ERR_NAME  ? "MPI_ERR_NAME"
                                    : "another class",
           text);
    return true;
}

#endif
