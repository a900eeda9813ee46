/* Files of ciphertexts, written. Each ciphertext's home compresses it, and rank 0 appends it. */
#include <fcntl.h>
#include <stdlib.h>

#include "private/bfv/calls/vector.h"
#include "private/bfv/files/access.h"
#include "private/bfv/files/draft.h"
#include "private/bfv/seal/save.h"

typedef struct EMPICH_Bfv_output {
    em_session *session;
    em_draft draft; /* on rank 0 */
    uint64_t size;
    bool has_vectors, spoilt;
    em_seal_writer *writer;
    uint8_t *record; /* room for a stored ciphertext */
} output;

static void discard(output *file)
{
    if (!file)
        return;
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
    file->writer = em_seal_writer_create(session->settings.compression);
    file->record = malloc(em_seal_most_ciphertext_bytes(session->parameters));
    em_session_allocated(session, file->writer);
    em_session_allocated(session, file->record);
    if (em_session_is_first(session) && em_session_needs(session, path, "path") &&
        em_draft_open(&file->draft, path, 0666, true, &error) != 0)
        em_session_fail(session, MPI_ERR_IO, "%s", error.text);
}

/* NULL after an agreed fault. */
static output *open_output(em_session *session, const char *path)
{
    output *file = calloc(1, sizeof *file);
    em_session_allocated(session, file);
    if (file) {
        file->session = em_session_hold(session);
        prepare(file, path);
    }
    if (em_session_agree(session))
        return file;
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

static void append(output *file, int size)
{
    em_error error;
    int failure = em_session_is_sound(file->session)
                      ? em_write_at(file->draft.fd, file->record, (size_t)size, file->size)
                      : 0;
    if (failure && em_draft_fail(&file->draft, failure, &error))
        em_session_fail(file->session, MPI_ERR_IO, "%s", error.text);
    file->size += (uint64_t)size;
}

static void write_round(output *file, const em_vector *vector, size_t round)
{
    em_session *session = file->session;
    em_vector_fetch(vector, round);
    const uint64_t *own = em_vector_room(vector, round);
    if (!own)
        return;
    int size = compress(file, own, vector->seeds ? &vector->seeds[round] : NULL);
    if (!em_session_is_first(session)) {
        MPI_Send(file->record, size, MPI_BYTE, 0, 0, session->comm);
        return;
    }
    append(file, size);
    for (int home = 1; home < em_vector_homes(vector, round); home++) {
        MPI_Status status;
        MPI_Recv(file->record, (int)em_seal_most_ciphertext_bytes(session->parameters), MPI_BYTE,
                 home, 0, session->comm, &status);
        MPI_Get_count(&status, MPI_BYTE, &size);
        append(file, size);
    }
}

/* It ends with an agreement. */
static void write_vector(output *file, const em_vector *vector)
{
    uint64_t start = file->size;
    for (size_t round = 0; round < em_vector_rounds(vector); round++)
        write_round(file, vector, round);
    /* The disk starts now, so that little is left to wait for at the end. */
    if (file->draft.open)
        sync_file_range(file->draft.fd, (off_t)start, 0, SYNC_FILE_RANGE_WRITE);
    file->has_vectors = true;
    file->spoilt |= !em_session_agree(file->session);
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
