#include "private/federation/ranks.h"

#include <stdlib.h>

#include "base/bytes.h"
#include "crypto/aead.h"
#include "crypto/kdf.h"
#include "private/federation/background.h"

#define SECRET_PART_BYTES 4096

typedef struct {
    void *values;
    int count;
    MPI_Datatype type;
    MPI_Op op;
} reduction;

static int start_reduction(const em_federation *federation, void *argument, MPI_Request *request)
{
    const reduction *what = argument;
    return MPI_Iallreduce(MPI_IN_PLACE, what->values, what->count, what->type, what->op,
                          federation->comm, request);
}

static int reduce(const em_federation *federation, reduction what)
{
    return federation->ranks == 1 ? MPI_SUCCESS : em_run_errand(federation, start_reduction, &what);
}

int em_ranks_add(const em_federation *federation, uint64_t *words, int count)
{
    return reduce(federation, (reduction){words, count, MPI_UINT64_T, MPI_SUM});
}

/* If MPI fails, its handler has been called, and each rank keeps what it has. */
int em_ranks_choose_failure(const em_federation *federation, int weight, em_failure *failure)
{
    int chosen[2] = {weight, federation->rank};
    if (reduce(federation, (reduction){chosen, 1, MPI_2INT, MPI_MAXLOC}) || chosen[0] == 0)
        return weight;
    em_failure shared = chosen[1] == federation->rank ? *failure : (em_failure){0};
    if (reduce(federation, (reduction){&shared, sizeof shared, MPI_BYTE, MPI_BOR}))
        return weight;
    *failure = shared;
    return chosen[0];
}

bool em_ranks_are_well(const em_federation *federation, em_failure *failure)
{
    return em_ranks_choose_failure(federation, failure->error_class != MPI_SUCCESS, failure) == 0;
}

/* The ranks trust each other and their messages, so only a fault of memory can fail these. */
static void agree_on_key(const em_federation *federation, int other, em_aead *aead)
{
    uint8_t private_key[EM_KEY_BYTES], key[EM_KEY_BYTES], public_key[EM_PUBLIC_KEY_BYTES];
    em_random(private_key, sizeof private_key);
    em_public_key(public_key, private_key);
    MPI_Sendrecv_replace(public_key, sizeof public_key, MPI_BYTE, other, 0, other, 0,
                         federation->comm, MPI_STATUS_IGNORE);
    if (!em_shared_secret(key, private_key, public_key))
        abort();
    em_derive_key(key, key, "party handover", "", 0);
    em_aead_init(aead, key);
    em_wipe(private_key, sizeof private_key);
    em_wipe(key, sizeof key);
}

void em_ranks_pass_secret(const em_federation *federation, int from, int to, void *secret,
                          size_t size)
{
    bool sends = federation->rank == from;
    uint8_t sealed[SECRET_PART_BYTES + EM_TAG_BYTES];
    em_aead aead;
    agree_on_key(federation, sends ? to : from, &aead);
    for (size_t done = 0; done < size; done += SECRET_PART_BYTES) {
        size_t part = em_min_size(size - done, SECRET_PART_BYTES);
        uint8_t *plain = (uint8_t *)secret + done;
        em_nonce nonce = em_nonce_from_counter(done);
        int count = (int)part + EM_TAG_BYTES;
        if (sends) {
            em_aead_seal(&aead, nonce, "", 0, plain, part, sealed, sealed + part);
            MPI_Send(sealed, count, MPI_BYTE, to, 0, federation->comm);
            continue;
        }
        MPI_Recv(sealed, count, MPI_BYTE, from, 0, federation->comm, MPI_STATUS_IGNORE);
        if (!em_aead_open(&aead, nonce, "", 0, sealed, part, plain, sealed + part))
            abort();
    }
    em_wipe(&aead, sizeof aead);
    em_wipe_stack();
}
