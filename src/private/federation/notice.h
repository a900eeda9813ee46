/* Notices: what parties tell each other beside a call's data. No I/O happens here.
 * docs/protocol-parties.md has their formats. */
#ifndef EM_PRIVATE_FEDERATION_NOTICE_H
#define EM_PRIVATE_FEDERATION_NOTICE_H

#include <stddef.h>

#include "private/federation/failure.h"
#include "private/federation/terms.h"

typedef enum { EM_NOTICE_TERMS = 1, EM_NOTICE_REFUSAL, EM_NOTICE_FAILURE } em_notice_type;

/* Integers are little-endian, and texts are padded with zeros. */
typedef struct {
    uint8_t type, cause, sequence[6];
    union {
        struct {
            char name[32], operation[12], type[12];
            uint8_t count[8], bound[8], digest[EM_TERMS_DIGEST_BYTES];
        } terms;
        char reason[504];
    };
} em_notice;

#define EM_NOTICE_TERMS_BYTES 96 /* the other types fill the structure */

/* The bytes that a notice of its type has, or 0 for an unknown type. */
size_t em_notice_size(const em_notice *notice);
uint64_t em_notice_sequence(const em_notice *notice);

void em_notice_of_terms(em_notice *notice, uint64_t sequence, const em_terms *terms);
void em_notice_of_failure(em_notice *notice, em_notice_type type, uint64_t sequence,
                          const em_failure *failure);

/* What `notice` from party `name` means for party `own_name`, if it is not `own_terms`. Whatever
 * the notice holds, the text is printable. */
void em_notice_explain(const em_notice *notice, const char *name, const em_notice *own_terms,
                       const char *own_name, em_failure *failure);

#endif
