/* Rank 0's files of one object each: parameters and keys. Faults are noted in the session. Close
 * what was opened, even if that failed. */
#ifndef EM_PRIVATE_BFV_CALLS_KEY_FILES_H
#define EM_PRIVATE_BFV_CALLS_KEY_FILES_H

#include <sys/stat.h>

#include "private/bfv/calls/session.h"
#include "private/bfv/files/draft.h"
#include "private/bfv/seal/writer.h"

typedef struct {
    const char *path;
    bool secret;
    int fd;
    struct stat status;
    em_seal_reader *reader;
} em_key_input;

bool em_key_input_open(em_session *session, em_key_input *input, const char *path, bool secret);
void em_key_input_close(em_session *session, em_key_input *input);

typedef struct {
    em_draft draft;
    em_seal_sink sink;
    em_seal_writer *writer;
} em_key_output;

bool em_key_output_open(em_session *session, em_key_output *output, const char *path, bool secret);
void em_key_output_close(em_session *session, em_key_output *output);

#endif
