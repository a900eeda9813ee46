#include "private/bfv/calls/key_files.h"

#include <unistd.h>

#include "private/bfv/files/access.h"

static void check_privacy(em_session *session, const char *path, const struct stat *status)
{
    if (status->st_uid != geteuid() && status->st_uid != 0)
        em_session_fail(session, MPI_ERR_ACCESS,
                        "the secret key '%s' belongs to another user. Use a copy of your own",
                        em_path_tail(path));
    else if (status->st_mode & (S_IRWXG | S_IRWXO))
        em_session_fail(session, MPI_ERR_ACCESS,
                        "the secret key '%s' is open to its group or to others (permissions %03o). "
                        "Run 'chmod 600' on it; if someone may have read it, make new keys",
                        em_path_tail(path), (unsigned)status->st_mode & 0777);
}

bool em_key_input_open(em_session *session, em_key_input *input, const char *path, bool secret)
{
    *input = (em_key_input){.path = path, .fd = -1, .secret = secret};
    if (!em_session_needs(session, path, "path"))
        return false;
    em_error error;
    input->fd = em_open_regular(path, &input->status, &error);
    if (input->fd < 0) {
        em_session_fail(session, MPI_ERR_IO, "%s", error.text);
        return false;
    }
    input->reader = em_seal_reader_create();
    if (!em_session_allocated(session, input->reader))
        return false;
    em_seal_reader_start(input->reader,
                         (em_seal_source){.fd = input->fd, .end = (uint64_t)input->status.st_size});
    return true;
}

void em_key_input_close(em_session *session, em_key_input *input)
{
    if (input->reader) {
        em_seal_expect_end(input->reader);
        /* Last, so that nobody is told to hide a file that is no secret key. */
        if (em_session_has_read(session, input->reader, input->path) && input->secret)
            check_privacy(session, input->path, &input->status);
    }
    em_seal_reader_free(input->reader);
    if (input->fd >= 0)
        close(input->fd);
}

/* A secret key is not compressed, which would copy it to the compressor's memory. */
bool em_key_output_open(em_session *session, em_key_output *output, const char *path, bool secret)
{
    *output = (em_key_output){0};
    if (!em_session_needs(session, path, "path"))
        return false;
    em_error error;
    if (em_draft_open(&output->draft, path, secret ? 0600 : 0666, false, &error) != 0) {
        em_session_fail(session, MPI_ERR_IO, "%s", error.text);
        return false;
    }
    output->sink.fd = output->draft.fd;
    output->writer =
        em_seal_writer_create(secret ? EM_SEAL_NONE : session->settings.format.compression);
    return em_session_allocated(session, output->writer);
}

void em_key_output_close(em_session *session, em_key_output *output)
{
    if (em_session_is_sound(session)) {
        em_error error;
        int64_t size = em_seal_end(output->writer);
        if (size < 0 ? em_draft_fail(&output->draft, (int)-size, &error)
                     : em_draft_commit(&output->draft, &error))
            em_session_fail(session, MPI_ERR_IO, "%s", error.text);
    }
    em_draft_discard(&output->draft);
    em_seal_writer_free(output->writer);
}
