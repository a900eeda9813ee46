/* Files of ciphertexts, written. Each ciphertext's home compresses it. On one host the homes also
 * append them, and else rank 0 does. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "private/bfv/calls/vector.h"
#include "private/bfv/files/access.h"
#include "private/bfv/files/draft.h"
#include "private/bfv/seal/save.h"

#define END_TAG 1

typedef struct EMPICH_Bfv_output {
    em_session *session;
    em_draft draft; /* on rank 0 */
    int shared_fd;  /* this rank's way into the draft, or -1 */
    uint64_t size;
    bool all_write, has_vectors, spoilt;
    em_seal_writer *writer;
    uint8_t *record; /* room for a stored ciphertext */
} output;

static void discard(output *file)
{
    if (!file)
        return;
    if (file->shared_fd >= 0)
        close(file->shared_fd);
    em_draft_discard(&file->draft);
    em_seal_writer_free(file->writer);
    em_session_release(file->session);
    free(file->record);
    free(file);
}

static void prepare(output *file, const char *path)
{
    em_session *session = file->session;
    em_error error;
    file->writer = em_seal_writer_create(session->settings.format.compression);
    file->record = malloc(em_seal_most_ciphertext_bytes(session->parameters));
    em_session_allocated(session, file->writer);
    em_session_allocated(session, file->record);
    if (em_session_is_first(session) && em_session_needs(session, path, "path") &&
        em_draft_open(&file->draft, path, 0666, true, &error) != 0)
        em_session_fail(session, MPI_ERR_IO, "%s", error.text);
}

/* Only on one host: network file systems can lose writes that two hosts make to one page. */
static void share_draft(output *file)
{
    em_session *session = file->session;
    struct {
        char path[64];
        struct stat status;
    } first = {0};
    if (em_session_is_first(session)) {
        snprintf(first.path, sizeof first.path, "/proc/%d/fd/%d", (int)getpid(), file->draft.fd);
        fstat(file->draft.fd, &first.status);
    }
    MPI_Bcast(&first, sizeof first, MPI_BYTE, 0, session->comm);
    MPI_Bcast(file->draft.target, sizeof file->draft.target, MPI_CHAR, 0, session->comm);
    struct stat own;
    if (!session->spans_hosts && stat(first.path, &own) == 0 &&
        em_is_same_file(&own, &first.status))
        file->shared_fd = open(first.path, O_WRONLY | O_CLOEXEC);
    file->all_write = em_session_all(session, file->shared_fd >= 0);
}

/* NULL after an agreed fault. */
static output *open_output(em_session *session, const char *path)
{
    output *file = calloc(1, sizeof *file);
    em_session_allocated(session, file);
    if (file) {
        file->session = em_session_hold(session);
        file->shared_fd = -1;
        prepare(file, path);
    }
    if (em_session_agree(session) && file) {
        if (session->place.ranks > 1)
            share_draft(file);
        return file;
    }
    discard(file);
    return NULL;
}

/* Returns the size of the record, or 0 after a fault. */
static int compress(output *file, const uint64_t *ciphertext, const em_seal_seed *seed)
{
    em_seal_save_ciphertext(file->writer, (em_seal_sink){.memory = file->record},
                            &file->session->settings.format, ciphertext, seed);
    int64_t size = em_seal_end(file->writer);
    if (size < 0)
        em_session_fail(file->session, MPI_ERR_IO, "cannot compress: %s", strerror((int)-size));
    return size < 0 ? 0 : (int)size;
}

static void put(output *file, int fd, int size, uint64_t at)
{
    em_error error;
    int failure =
        em_session_is_sound(file->session) ? em_write_at(fd, file->record, (size_t)size, at) : 0;
    if (failure && em_draft_fail(&file->draft, failure, &error))
        em_session_fail(file->session, MPI_ERR_IO, "%s", error.text);
}

/* The file's end passes from each ciphertext's home to the next. So the ranks take turns at the
 * file, and none waits for a round to finish. */
static void append_in_turn(output *file, const em_vector *vector, size_t round, int size)
{
    em_session *session = file->session;
    int rank = session->place.rank, ranks = session->place.ranks;
    size_t index = round * (size_t)ranks + (size_t)rank;
    if (index > 0)
        MPI_Recv(&file->size, 1, MPI_UINT64_T, (rank + ranks - 1) % ranks, END_TAG, session->comm,
                 MPI_STATUS_IGNORE);
    file->size += (uint64_t)size;
    if (index + 1 < vector->length)
        MPI_Send(&file->size, 1, MPI_UINT64_T, (rank + 1) % ranks, END_TAG, session->comm);
    put(file, file->shared_fd, size, file->size - (uint64_t)size);
}

static void append_on_first(output *file, int homes, int size)
{
    em_session *session = file->session;
    if (!em_session_is_first(session)) {
        MPI_Send(file->record, size, MPI_BYTE, 0, 0, session->comm);
        return;
    }
    for (int home = 0; home < homes; home++) {
        if (home > 0) {
            MPI_Status status;
            MPI_Recv(file->record, (int)em_seal_most_ciphertext_bytes(session->parameters),
                     MPI_BYTE, home, 0, session->comm, &status);
            MPI_Get_count(&status, MPI_BYTE, &size);
        }
        put(file, file->draft.fd, size, file->size);
        file->size += (uint64_t)size;
    }
}

static void write_round(output *file, const em_vector *vector, size_t round)
{
    em_vector_fetch(vector, round);
    const uint64_t *own = em_vector_room(vector, round);
    if (!own)
        return;
    int size = compress(file, own, vector->seeds ? &vector->seeds[round] : NULL);
    if (file->all_write)
        append_in_turn(file, vector, round, size);
    else
        append_on_first(file, em_vector_homes(vector, round), size);
}

/* So that little is left to wait for at the end. Each rank that can takes a share. */
static void start_disk(const output *file, uint64_t start)
{
    em_bfv_place place = file->session->place;
    off_t share = (off_t)(file->size - start) / (file->all_write ? place.ranks : 1);
    if (file->all_write || place.rank == 0)
        sync_file_range(file->all_write ? file->shared_fd : file->draft.fd,
                        (off_t)start + place.rank * share, share, SYNC_FILE_RANGE_WRITE);
}

/* It ends with an agreement. */
static void write_vector(output *file, const em_vector *vector)
{
    uint64_t start = file->size;
    for (size_t round = 0; round < em_vector_rounds(vector); round++)
        write_round(file, vector, round);
    if (file->all_write)
        MPI_Bcast(&file->size, 1, MPI_UINT64_T,
                  em_vector_homes(vector, em_vector_rounds(vector) - 1) - 1, file->session->comm);
    file->has_vectors = true;
    file->spoilt |= !em_session_agree(file->session);
    start_disk(file, start);
}

static void commit(output *file)
{
    em_session *session = file->session;
    em_error error;
    if (file->spoilt || !file->has_vectors)
        em_session_fail(session, MPI_ERR_IO, "%s, so there is no file",
                        file->spoilt ? "a write has failed" : "nothing was written");
    else if (em_session_is_first(session) && em_draft_commit(&file->draft, &error) != 0)
        em_session_fail(session, MPI_ERR_IO, "%s", error.text);
    em_session_agree(session);
    discard(file);
}

int EMPICH_Bfv_writer_open(EMPICH_Bfv bfv, const char *path, EMPICH_Bfv_writer *writer)
{
    if (!em_session_is_open(bfv) || !writer)
        return em_session_refuse_handle(__func__);
    *writer = open_output(bfv, path);
    return em_session_finish(bfv, __func__);
}

int EMPICH_Bfv_write(EMPICH_Bfv_writer writer, EMPICH_Bfv_vector vector)
{
    if (!writer || !em_session_is_open(writer->session) || !vector)
        return em_session_refuse_handle(__func__);
    if (vector->session == writer->session)
        write_vector(writer, vector);
    else
        em_session_fail(writer->session, MPI_ERR_ARG, "the vector belongs to another context");
    return em_session_finish(writer->session, __func__);
}

int EMPICH_Bfv_writer_commit(EMPICH_Bfv_writer *writer)
{
    if (!writer || !*writer || !em_session_is_open((*writer)->session))
        return em_session_refuse_handle(__func__);
    em_session *session = (*writer)->session;
    commit(*writer);
    *writer = NULL;
    return em_session_finish(session, __func__);
}

int EMPICH_Bfv_writer_discard(EMPICH_Bfv_writer *writer)
{
    if (!writer)
        return em_session_refuse_handle(__func__);
    discard(*writer);
    *writer = NULL;
    return MPI_SUCCESS;
}

int EMPICH_Bfv_save(EMPICH_Bfv_vector vector, const char *path)
{
    if (!em_vector_is_usable(vector))
        return em_session_refuse_handle(__func__);
    output *file = open_output(vector->session, path);
    if (file) {
        write_vector(file, vector);
        commit(file);
    }
    return em_session_finish(vector->session, __func__);
}
