/* Reads SEAL's objects from a file or from memory. A compressed body is inflated only as far as the
 * caller takes it, so no size in a file decides how much is allocated or inflated.
 *
 * The first fault sticks: later calls do nothing, and words read as 0. */
#ifndef EM_PRIVATE_BFV_SEAL_READER_H
#define EM_PRIVATE_BFV_SEAL_READER_H

#include "base/error.h"
#include "private/bfv/seal/header.h"

/* What an object's first bytes show it to be. SEAL stores no type. */
typedef enum {
    EM_SEAL_UNKNOWN,
    EM_SEAL_PARAMETERS,
    EM_SEAL_SECRET_KEY,
    EM_SEAL_PUBLIC_KEY,
    EM_SEAL_RELIN_KEYS,
    EM_SEAL_GALOIS_KEYS,
    EM_SEAL_CIPHERTEXT,
    EM_SEAL_PLAINTEXT,
} em_seal_kind;

typedef struct {
    int fd;
    const uint8_t *memory; /* if not NULL, it is read in place of `fd` */
    uint64_t at, end;
} em_seal_source;

typedef struct em_seal_reader em_seal_reader;

/* NULL if there is no memory. All that it holds is in secret memory. */
em_seal_reader *em_seal_reader_create(void);
void em_seal_reader_free(em_seal_reader *reader);

/* Starts on a source, and forgets any fault. */
void em_seal_reader_start(em_seal_reader *reader, em_seal_source source);

/* NULL, or the fault as words that follow the name of the file, such as "is cut short". */
const char *em_seal_fault(const em_seal_reader *reader);
void em_seal_refuse(em_seal_reader *reader, const char *format, ...) EM_PRINTF(2);
void em_seal_refuse_as_damaged(em_seal_reader *reader, const char *sign);

/* Checks the next object's header, and skips the object. Returns its size, or 0. */
uint64_t em_seal_skip(em_seal_reader *reader);

/* Enters the next object, and refuses it unless it is of the kind `wanted`. */
void em_seal_enter(em_seal_reader *reader, em_seal_kind wanted);

/* Refuses the entered object if it takes more room than a body of `most_bytes` can. */
void em_seal_limit(em_seal_reader *reader, uint64_t most_bytes);

em_seal_header em_seal_entered(const em_seal_reader *reader);

void em_seal_take(em_seal_reader *reader, void *out, size_t size);
uint64_t em_seal_take_word(em_seal_reader *reader, size_t size);

/* Refuses the object unless all of it was taken and its checksum, if any, is right. */
void em_seal_leave(em_seal_reader *reader);

/* Refuses a source that goes on. */
void em_seal_expect_end(em_seal_reader *reader);

#endif
