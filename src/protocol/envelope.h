/* The body of a record that is not a segment. docs/protocol.md has the full description.
 *
 *   | type: 1 | handler: 1 | header size: 2 | header | rest |
 */
#ifndef EM_PROTOCOL_ENVELOPE_H
#define EM_PROTOCOL_ENVELOPE_H

#define EM_ENVELOPE_PREFIX_BYTES 4
#define EM_ENVELOPE_COUNT_BYTES 8

typedef enum {
    EM_ENVELOPE_READY = 1,          /* each side's first record; nothing follows the prefix */
    EM_ENVELOPE_INLINE,             /* the rest is the payload */
    EM_ENVELOPE_ANNOUNCE,           /* the rest is a count of bytes that follow in segments */
    EM_ENVELOPE_ANNOUNCE_CONCEALED, /* the same, in concealed segments */
    EM_ENVELOPE_CREDIT,             /* the header is a count of bytes */
    EM_ENVELOPE_FILLER,             /* ignored; it makes the loss of the record before it show */
    EM_ENVELOPE_STALLED,            /* half a record has arrived: asks for the largest filler */
    EM_ENVELOPE_CLOSE,              /* each side's last record */
    EM_ENVELOPE_PART                /* between jobs: the same, from a rank that may connect again */
} em_envelope_type;

/* Added to a type: the sender may be holding later records until the wire acknowledges this one. */
#define EM_ENVELOPE_ACKNOWLEDGE 0x80

#endif
