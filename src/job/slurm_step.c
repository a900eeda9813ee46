#include "job/slurm_step.h"

#include "job/mpich.h"

#include "base/hex.h"
#include "keys/key_file.h"
#include "keys/munge.h"
#include "net/tree_shape.h"
#include "protocol/handshake.h"

#define STEP_PREFIX "slurm.pmix."
#define NO_CREDENTIAL "none"

/* Values are in hex, since PMI's wire format gives a meaning to '='. */
#define VALUE_MAX_BYTES (2 * EM_CREDENTIAL_MAX_BYTES)

typedef struct {
    em_session scratch;
    uint8_t private_key[EM_KEY_BYTES];
    em_job_secret *secret;
} exchange;

bool em_slurm_step_is_named(const char *pmi_name)
{
    if (strncmp(pmi_name, STEP_PREFIX, strlen(STEP_PREFIX)) == 0)
        pmi_name += strlen(STEP_PREFIX);
    int length = -1;
    (void)sscanf(pmi_name, "%*[0-9].%*[0-9]%n", &length);
    return length > 0 && pmi_name[length] == '\0';
}

static int lose_pmi(em_error *error)
{
    return em_fail(error, "rank %d cannot exchange keys through Slurm's PMI server",
                   MPIR_Process.rank);
}

static int put(const char *kind, int rank, const void *bytes, size_t size, em_error *error)
{
    char key[64], value[VALUE_MAX_BYTES];
    snprintf(key, sizeof key, "empich-%s-%d", kind, rank);
    em_hex_encode(value, bytes, size);
    return MPIR_pmi_kvs_put(key, value) == MPI_SUCCESS ? 0 : lose_pmi(error);
}

/* Returns the value's size, which is below `capacity`, or 0 if it is missing or malformed. */
static size_t get(const char *kind, int rank, int publisher, void *bytes, size_t capacity)
{
    char key[64], value[VALUE_MAX_BYTES] = "";
    snprintf(key, sizeof key, "empich-%s-%d", kind, rank);
    if (MPIR_pmi_kvs_get(publisher, key, value, sizeof value - 1) != MPI_SUCCESS)
        return 0;
    size_t length = strlen(value), size = length / 2;
    return size < capacity && em_hex_decode(bytes, size, value, length) ? size : 0;
}

static int barrier(em_error *error)
{
    return MPIR_pmi_barrier() == MPI_SUCCESS ? 0 : lose_pmi(error);
}

/* Returns false if `rank` said that it has none. */
static bool get_credential(int rank, char credential[EM_CREDENTIAL_MAX_BYTES])
{
    credential[get("credential", rank, rank, credential, EM_CREDENTIAL_MAX_BYTES)] = '\0';
    return strcmp(credential, NO_CREDENTIAL) != 0;
}

/* The terms on which the secret passes between this rank and `peer`, one of which is `child`. */
static int make_terms(const exchange *x, int peer, int child, em_handshake_terms *terms,
                      uint8_t peer_key[EM_PUBLIC_KEY_BYTES], em_error *error)
{
    char credential[EM_CREDENTIAL_MAX_BYTES];
    em_error cause = {"it has no MUNGE, or names a key file"};
    if (!get_credential(peer, credential) ||
        em_munge_verify(peer_key, x->secret->job_id, (uint32_t)peer, credential, &cause))
        return em_fail(error,
                       "rank %d cannot trust rank %d's key: %s. Check that all hosts run munged "
                       "with one key, or give all ranks a key file in " EM_KEY_FILE_SETTING,
                       MPIR_Process.rank, peer, cause.text);
    *terms = (em_handshake_terms){.purpose = EM_PURPOSE_WRAP,
                                  .listener_id = (uint32_t)child,
                                  .job_size = (uint32_t)MPIR_Process.size,
                                  .job_id = x->secret->job_id,
                                  .private_key = x->private_key,
                                  .peer_public_key = peer_key};
    return 0;
}

static int send_to_children(exchange *x, em_error *error)
{
    for (int i = 0; i < em_tree_child_count(MPIR_Process.rank, MPIR_Process.size); i++) {
        int child = em_tree_child(MPIR_Process.rank, i);
        em_handshake_terms terms;
        uint8_t child_key[EM_PUBLIC_KEY_BYTES], wrapped[EM_WRAPPED_KEY_BYTES];
        if (make_terms(x, child, child, &terms, child_key, error))
            return -1;
        if (!em_handshake_wrap(&x->scratch, &terms, x->secret->key, wrapped))
            return em_fail(error, "authentication failed: rank %d's key is weak", child);
        if (put("secret", child, wrapped, sizeof wrapped, error))
            return -1;
    }
    return 0;
}

static int receive_from_parent(exchange *x, em_error *error)
{
    int rank = MPIR_Process.rank, parent = em_tree_parent(rank);
    em_handshake_terms terms;
    uint8_t parent_key[EM_PUBLIC_KEY_BYTES], wrapped[EM_WRAPPED_KEY_BYTES + 1];
    if (make_terms(x, parent, rank, &terms, parent_key, error))
        return -1;
    if (get("secret", rank, parent, wrapped, sizeof wrapped) != EM_WRAPPED_KEY_BYTES ||
        !em_handshake_unwrap(&x->scratch, &terms, wrapped, x->secret->key))
        return em_fail(error,
                       "authentication failed: the job's key was changed on its way from rank %d "
                       "to rank %d",
                       parent, rank);
    return 0;
}

static int depth_of(int rank)
{
    return rank == 0 ? 0 : 1 + depth_of(em_tree_parent(rank));
}

static int pass_down(exchange *x, em_error *error)
{
    int depth = depth_of(MPIR_Process.rank);
    for (int level = 0; level < depth_of(MPIR_Process.size - 1); level++) {
        if ((depth == level && send_to_children(x, error)) || barrier(error) ||
            (depth == level + 1 && receive_from_parent(x, error)))
            return -1;
    }
    return 0;
}

static int run(exchange *x, bool wants_munge, em_error *why_none, em_error *error)
{
    int rank = MPIR_Process.rank;
    uint8_t public_key[EM_PUBLIC_KEY_BYTES];
    char credential[EM_CREDENTIAL_MAX_BYTES];
    em_random(x->private_key, EM_KEY_BYTES);
    em_public_key(public_key, x->private_key);
    em_error cause = {"rank 0 has no MUNGE, or names a key file"};
    bool is_vouched_for = wants_munge && em_munge_vouch(credential, x->secret->job_id,
                                                        (uint32_t)rank, public_key, &cause) == 0;
    const char *text = is_vouched_for ? credential : NO_CREDENTIAL;
    if (put("credential", rank, text, strlen(text), error) || barrier(error))
        return -1;
    /* Rank 0 does not ask PMI what it said, so the network cannot turn the job to a key file. */
    if (rank == 0 ? !is_vouched_for : !get_credential(0, credential)) {
        (void)em_fail(why_none, "MUNGE cannot vouch for this job's keys (%s)", cause.text);
        return 0;
    }
    if (!is_vouched_for)
        return em_fail(error,
                       "rank 0 uses MUNGE for the job's key, but rank %d does not (%s). Run munged "
                       "on all hosts, or give all ranks a key file in " EM_KEY_FILE_SETTING,
                       rank, wants_munge ? cause.text : "it names a key file");
    return em_job_secret_draw(x->secret, "MUNGE", error) ? -1 : pass_down(x, error);
}

int em_slurm_step_share(em_job_secret *secret, bool wants_munge, em_error *why_none,
                        em_error *error)
{
    exchange *x = em_secret_alloc(sizeof *x);
    if (!x)
        return em_fail(error, "out of memory");
    x->secret = secret;
    int result = run(x, wants_munge, why_none, error);
    em_secret_free(x, sizeof *x);
    return result;
}
