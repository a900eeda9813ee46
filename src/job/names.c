/* PMI returns at most MPI_MAX_PORT_NAME characters, so a sealed port takes several entries:
 *
 *   label of the service  ->  a random salt
 *   salt, part number     ->  that part of the sealed port
 *
 * The first is written last and removed first, so a look-up never sees half a publication. */
#include "job/names.h"

#include "job/mpich.h"

#include "base/hex.h"
#include "crypto/aead.h"
#include "crypto/kdf.h"
#include "job/secret.h"

#define SALT_BYTES 16
#define PARTS 3
#define PART_BYTES 96
#define PADDED_BYTES (PARTS * PART_BYTES - EM_TAG_BYTES)
_Static_assert(PADDED_BYTES >= MPI_MAX_PORT_NAME && 2 * PART_BYTES < MPI_MAX_PORT_NAME,
               "a port must fit the parts, and a part a PMI entry");

/* What a port's key is derived from. */
typedef struct {
    uint8_t service_hash[EM_HASH_BYTES];
    uint8_t salt[SALT_BYTES];
} publication;

typedef char entry_text[MPI_MAX_PORT_NAME];

static void name_service(publication *p, const char *service, entry_text label)
{
    uint8_t bytes[EM_KEY_BYTES];
    const char *job = em_job_secret_id(); /* jobs may share a key file */
    em_hash(p->service_hash, job, strlen(job) + 1, service, strlen(service));
    em_job_secret_derive(bytes, "service name", p->service_hash, EM_HASH_BYTES);
    em_hex_encode(label, bytes, sizeof bytes);
}

static const char *name_part(const publication *p, int part, entry_text label)
{
    sprintf(em_hex_encode(label, p->salt, SALT_BYTES), "-%d", part);
    return label;
}

static bool put(const char *label, const uint8_t *bytes, size_t size)
{
    entry_text value;
    em_hex_encode(value, bytes, size);
    return MPIR_pmi_publish(label, value) == MPI_SUCCESS;
}

static bool get(const char *label, uint8_t *bytes, size_t size)
{
    entry_text value = "";
    return MPIR_pmi_lookup(label, value) == MPI_SUCCESS &&
           em_hex_decode(bytes, size, value, strnlen(value, sizeof value));
}

static void remove_parts(const publication *p)
{
    entry_text label;
    for (int part = 0; part < PARTS; part++)
        (void)MPIR_pmi_unpublish(name_part(p, part, label));
}

/* Seals or opens `port` in place. The salt gives each publication a key of its own. */
static bool protect(const publication *p, uint8_t port[PARTS * PART_BYTES], bool seals)
{
    struct {
        em_aead aead;
        uint8_t key[EM_KEY_BYTES];
    } *keys = em_secret_alloc(sizeof *keys);
    if (!keys)
        return false;
    em_job_secret_derive(keys->key, "port name", p, sizeof *p);
    em_aead_init(&keys->aead, keys->key);
    em_nonce nonce = em_nonce_from_counter(0);
    uint8_t *tag = port + PADDED_BYTES;
    if (seals)
        em_aead_seal(&keys->aead, nonce, NULL, 0, port, PADDED_BYTES, port, tag);
    bool valid = seals || em_aead_open(&keys->aead, nonce, NULL, 0, port, PADDED_BYTES, port, tag);
    em_secret_free(keys, sizeof *keys);
    return valid;
}

#define NAME_ERROR(class, message, service)                                                        \
    MPIR_Err_create_code(MPI_SUCCESS, MPIR_ERR_RECOVERABLE, __func__, __LINE__, class, message,    \
                         message " %s", service)

int em_names_publish(const char *service, const char *port)
{
    publication p;
    entry_text label, part_label;
    uint8_t sealed[PARTS * PART_BYTES] = {0};
    name_service(&p, service, label);
    em_random(p.salt, SALT_BYTES);
    memcpy(sealed, port, strnlen(port, MPI_MAX_PORT_NAME - 1));
    bool done = protect(&p, sealed, true);
    for (int part = 0; done && part < PARTS; part++)
        done = put(name_part(&p, part, part_label), sealed + part * PART_BYTES, PART_BYTES);
    if (done && put(label, p.salt, SALT_BYTES))
        return MPI_SUCCESS;
    remove_parts(&p);
    return NAME_ERROR(MPI_ERR_NAME, "**namepubnotpub", service);
}

int em_names_lookup(const char *service, char *port)
{
    publication p;
    entry_text label;
    uint8_t sealed[PARTS * PART_BYTES];
    name_service(&p, service, label);
    bool found = get(label, p.salt, SALT_BYTES);
    for (int part = 0; found && part < PARTS; part++)
        found = get(name_part(&p, part, label), sealed + part * PART_BYTES, PART_BYTES);
    if (!found)
        return NAME_ERROR(MPI_ERR_NAME, "**namepubnotfound", service);
    if (!protect(&p, sealed, false))
        return NAME_ERROR(MPI_ERR_NAME, "**fail",
                          "authentication failed: a published port was changed on the network");
    MPL_strncpy(port, (const char *)sealed, MPI_MAX_PORT_NAME);
    return MPI_SUCCESS;
}

int em_names_unpublish(const char *service)
{
    publication p;
    entry_text label;
    name_service(&p, service, label);
    if (!get(label, p.salt, SALT_BYTES) || MPIR_pmi_unpublish(label) != MPI_SUCCESS)
        return NAME_ERROR(MPI_ERR_SERVICE, "**namepubnotunpub", service);
    remove_parts(&p);
    return MPI_SUCCESS;
}
