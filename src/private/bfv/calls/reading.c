/* Files of ciphertexts, read. Rank 0 finds where each one starts, and its home inflates and checks
 * it. The homes read for themselves if all ranks see the same file, and else rank 0 sends it. */
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "private/bfv/calls/vector.h"
#include "private/bfv/files/access.h"
#include "private/bfv/scheme/evaluate.h"
#include "private/bfv/seal/load.h"

typedef struct EMPICH_Bfv_input {
    em_session *session;
    char path[PATH_MAX];
    int fd;
    uint64_t size, ciphertexts;
    uint64_t at, next; /* the offset and index of the next ciphertext */
    em_seal_reader *reader;
    uint8_t *record; /* room for a stored ciphertext, if rank 0 sends them */
} input;

static bool has_read(input *file, uint64_t index)
{
    const char *fault = em_seal_fault(file->reader);
    if (fault && index > 0)
        em_session_fail(file->session, MPI_ERR_IO, "ciphertext %" PRIu64 " of '%s' %s", index + 1,
                        em_path_tail(file->path), fault);
    return em_session_has_read(file->session, file->reader, file->path);
}

static void start_at(input *file, uint64_t at)
{
    em_seal_reader_start(file->reader, (em_seal_source){file->fd, NULL, at, file->size});
}

/* On rank 0. Returns where the ciphertext at `at` ends. The first is read in full, as is any that
 * is too large, to say what is wrong with it. */
static uint64_t find_end(input *file, uint64_t at, uint64_t index, bool in_full)
{
    em_session *session = file->session;
    start_at(file, at);
    uint64_t size = em_seal_skip(file->reader);
    bool too_large = size > em_seal_most_ciphertext_bytes(session->parameters);
    if (in_full || too_large) {
        start_at(file, at);
        em_seal_load_ciphertext(file->reader, session->parameters, session->passing);
    }
    if (too_large)
        em_seal_refuse(file->reader, "has changed while it was read");
    has_read(file, index);
    return at + size;
}

/* So a file that is cut short is refused before any work. */
static void count_ciphertexts(input *file)
{
    uint64_t at = 0;
    do {
        at = find_end(file, at, file->ciphertexts, at == 0);
        file->ciphertexts++;
    } while (at < file->size && em_session_is_sound(file->session));
}

static void open_on_first(input *file, const char *path, struct stat *status)
{
    em_error error;
    if (!em_session_needs(file->session, path, "path"))
        return;
    snprintf(file->path, sizeof file->path, "%s", path);
    file->fd = em_open_regular(path, status, &error);
    if (file->fd < 0) {
        em_session_fail(file->session, MPI_ERR_IO, "%s", error.text);
        return;
    }
    file->size = (uint64_t)status->st_size;
    count_ciphertexts(file);
}

static void open_on_others(input *file, struct stat *first)
{
    em_session *session = file->session;
    MPI_Bcast(file->path, sizeof file->path, MPI_CHAR, 0, session->comm);
    MPI_Bcast(first, sizeof *first, MPI_BYTE, 0, session->comm);
    file->ciphertexts = (uint64_t)em_session_share(session, (int64_t)file->ciphertexts);
    file->size = (uint64_t)first->st_size;

    struct stat own = *first;
    if (!em_session_is_first(session))
        file->fd = em_open_regular(file->path, &own, &(em_error){0});
    if (em_session_all(session, file->fd >= 0 && em_is_same_file(&own, first)))
        return;
    file->record = malloc(em_seal_most_ciphertext_bytes(session->parameters));
    em_session_allocated(session, file->record);
}

static void close_input(input *file)
{
    if (!file)
        return;
    if (file->fd >= 0)
        close(file->fd);
    em_seal_reader_free(file->reader);
    em_session_release(file->session);
    free(file->record);
    free(file);
}

/* NULL after an agreed fault. */
static input *open_input(em_session *session, const char *path)
{
    struct stat status = {0};
    input *file = calloc(1, sizeof *file);
    em_session_allocated(session, file);
    if (file) {
        *file = (input){em_session_hold(session), .fd = -1, .reader = em_seal_reader_create()};
        if (em_session_allocated(session, file->reader) && em_session_is_first(session))
            open_on_first(file, path, &status);
    }
    if (em_session_agree(session) && file) {
        open_on_others(file, &status);
        if (em_session_agree(session))
            return file;
    }
    close_input(file);
    return NULL;
}

/* `bounds` are those of a round's ciphertexts. Returns where this rank can read its own. */
static em_seal_source deliver(input *file, const uint64_t *bounds, int homes)
{
    em_session *session = file->session;
    int rank = session->place.rank;
    if (file->record && rank > 0) {
        int size = (int)(bounds[rank + 1] - bounds[rank]);
        MPI_Recv(file->record, size, MPI_BYTE, 0, 0, session->comm, MPI_STATUS_IGNORE);
        return (em_seal_source){.memory = file->record, .end = (uint64_t)size};
    }
    for (int home = 1; file->record && home < homes; home++) {
        size_t size = bounds[home + 1] - bounds[home];
        int failure = em_read_at(file->fd, file->record, size, bounds[home]);
        if (failure)
            em_session_fail(session, MPI_ERR_IO, "'%s' cannot be read: %s",
                            em_path_tail(file->path), strerror(failure));
        MPI_Send(file->record, (int)size, MPI_BYTE, home, 0, session->comm);
    }
    return (em_seal_source){file->fd, NULL, bounds[rank], bounds[rank + 1]};
}

static void fill(input *file, em_vector *vector, const uint64_t *bounds)
{
    em_session *session = file->session;
    for (size_t round = 0; round < em_vector_rounds(vector); round++) {
        size_t first = round * (size_t)session->place.ranks;
        uint64_t *room = em_vector_room(vector, round);
        if (room)
            em_seal_reader_start(file->reader,
                                 deliver(file, bounds + first, em_vector_homes(vector, round)));
        if (room && em_session_is_sound(session)) {
            size_t primes = em_seal_load_ciphertext(file->reader, session->parameters, room);
            if (has_read(file, file->next + first + (size_t)session->place.rank))
                vector->gain =
                    fmax(vector->gain, em_bfv_restore_primes(session->whole, room, primes));
        }
        em_vector_store(vector, round);
    }
    vector->gain = em_session_largest(session, vector->gain);
}

/* It ends with an agreement. After a fault the file's position is as it was. */
static em_vector *read_vector(input *file, size_t length)
{
    em_session *session = file->session;
    em_vector *vector = em_vector_create(session, length);
    uint64_t *bounds = vector ? calloc(length + 1, sizeof *bounds) : NULL;
    if (em_session_allocated(session, bounds) && bounds && em_session_is_first(session)) {
        bounds[0] = file->at;
        for (size_t i = 0; i < length && em_session_is_sound(session); i++)
            bounds[i + 1] = find_end(file, bounds[i], file->next + i, false);
    }
    if (em_session_agree(session) && bounds) {
        MPI_Bcast(bounds, (int)length + 1, MPI_UINT64_T, 0, session->comm);
        fill(file, vector, bounds);
        if (em_session_agree(session)) {
            file->at = bounds[length];
            file->next += length;
        }
    }
    free(bounds);
    return vector;
}

int EMPICH_Bfv_reader_open(EMPICH_Bfv bfv, const char *path, MPI_Count *ciphertexts,
                           EMPICH_Bfv_reader *reader)
{
    if (!em_session_is_open(bfv) || !reader)
        return em_session_refuse_handle(__func__);
    *reader = open_input(bfv, path);
    if (*reader && ciphertexts)
        *ciphertexts = (MPI_Count)(*reader)->ciphertexts;
    return em_session_finish(bfv, __func__);
}

int EMPICH_Bfv_read(EMPICH_Bfv_reader reader, MPI_Count most, EMPICH_Bfv_vector *vector)
{
    if (!reader || !em_session_is_open(reader->session))
        return em_session_refuse_handle(__func__);
    em_session *session = reader->session;
    em_session_needs(session, vector, "vector");
    most = em_session_share(session, most);
    if (most < 1)
        em_session_fail(session, MPI_ERR_COUNT, "'most' is %lld. Ask for at least one ciphertext",
                        (long long)most);
    size_t length = em_min_size((size_t)most, reader->ciphertexts - reader->next);
    em_vector *made = em_session_agree(session) && length > 0 ? read_vector(reader, length) : NULL;
    return em_vector_finish(session, __func__, made, vector);
}

int EMPICH_Bfv_reader_close(EMPICH_Bfv_reader *reader)
{
    if (!reader)
        return em_session_refuse_handle(__func__);
    close_input(*reader);
    *reader = NULL;
    return MPI_SUCCESS;
}

int EMPICH_Bfv_load(EMPICH_Bfv bfv, const char *path, EMPICH_Bfv_vector *vector)
{
    if (!em_session_is_open(bfv))
        return em_session_refuse_handle(__func__);
    em_session_needs(bfv, vector, "vector");
    input *file = open_input(bfv, path);
    em_vector *made = file ? read_vector(file, file->ciphertexts) : NULL;
    close_input(file);
    return em_vector_finish(bfv, __func__, made, vector);
}
