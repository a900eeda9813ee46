/* Making, loading and saving keys. Rank 0 does it, and passes on what is public a digit at a time.
 */
#include "private/bfv/calls/keys.h"

#include <openssl/rand.h>
#include <stdlib.h>

#include "crypto/residue.h"
#include "crypto/secret.h"
#include "private/bfv/calls/key_files.h"
#include "private/bfv/scheme/key_check.h"
#include "private/bfv/scheme/owner.h"
#include "private/bfv/seal/load.h"
#include "private/bfv/seal/save.h"

em_seal_seed em_draw_second_polynomial(const em_bfv_parameters *parameters, size_t primes,
                                       uint64_t *pair)
{
    em_seal_seed seed;
    RAND_bytes(seed.bytes, sizeof seed);
    em_seal_expand(&seed, parameters->primes, primes, parameters->degree,
                   pair + primes * parameters->degree);
    return seed;
}

bool em_session_needs_secret_key(em_session *session)
{
    if (!session->has_secret_key)
        em_session_fail(session, MPI_ERR_ARG, "there is no secret key. Load or make one first");
    return em_session_is_sound(session);
}

/* A fresh ciphertext's noise is about 16 times the root of the degree. */
bool em_session_can_encrypt(em_session *session)
{
    const em_bfv_parameters *parameters = session->parameters;
    int most = em_bfv_modulus_bits(parameters, em_bfv_data_primes(parameters)) -
               (__builtin_ctzll(parameters->degree) + 1) / 2 - 8;
    if (most < 60 && parameters->plain_modulus >> (most > 0 ? most : 0))
        em_session_fail(
            session, MPI_ERR_ARG,
            "these parameters leave no room for noise, so nothing would decrypt. Choose "
            "more primes, or a plain modulus of at most %d bits",
            most);
    return em_session_is_sound(session);
}

static bool can_relinearise(em_session *session)
{
    if (session->parameters->prime_count < 2)
        em_session_fail(session, MPI_ERR_ARG,
                        "parameters with one prime cannot relinearise. Choose two or more");
    return em_session_is_sound(session);
}

static uint64_t *allocate(em_session *session, size_t words)
{
    uint64_t *memory = em_bfv_allocate(words + 1); /* a part may be empty */
    em_session_allocated(session, memory);
    return memory;
}

static size_t digits_of(const em_session *session)
{
    return session->parameters->prime_count - 1;
}

static size_t part_words(const em_session *session)
{
    return em_bfv_key_part_words(session->parameters, session->place);
}

static void keep_part(em_session *session, size_t digit, const uint64_t *key)
{
    em_bfv_cut_key(session->parameters, session->place,
                   session->relin_part + digit * part_words(session), key);
}

const uint64_t *em_session_relin_key(em_session *session, bool split)
{
    if (can_relinearise(session) && !session->relin_key && !session->relin_part)
        em_session_fail(session, MPI_ERR_ARG, "there are no relinearisation keys. Load them first");
    if (split && !session->relin_part && em_session_is_sound(session)) {
        session->relin_part = allocate(session, digits_of(session) * part_words(session));
        size_t words = em_bfv_public_key_words(session->parameters);
        for (size_t digit = 0; session->relin_part && digit < digits_of(session); digit++)
            keep_part(session, digit, session->relin_key + digit * words);
    }
    return split ? session->relin_part : session->relin_key;
}

/* Vectors under two keys could be mixed, and would decrypt to nothing. */
static bool lacks(em_session *session, bool has, const char *what)
{
    if (has)
        em_session_fail(session, MPI_ERR_ARG, "the context has %s already. Make another context",
                        what);
    return !has;
}

static bool lacks_relin_keys(em_session *session)
{
    return lacks(session, session->relin_key || session->relin_part, "relinearisation keys");
}

static size_t secret_key_bytes(const em_session *session)
{
    return em_bfv_secret_key_words(session->parameters) * sizeof(uint64_t);
}

static void drop_secret_key(em_session *session)
{
    em_secret_free(session->secret_key, secret_key_bytes(session));
    session->secret_key = NULL;
    session->has_secret_key = false;
}

static void drop(uint64_t **key)
{
    free(*key);
    *key = NULL;
}

static em_seal_seed make_public_key(em_session *session, uint64_t *key)
{
    const em_bfv_parameters *parameters = session->parameters;
    em_seal_seed seed = em_draw_second_polynomial(parameters, parameters->prime_count, key);
    em_bfv_make_public_key(session->whole, key, session->secret_key);
    return seed;
}

static em_seal_seed make_relin_digit(em_session *session, size_t digit, uint64_t *key)
{
    const em_bfv_parameters *parameters = session->parameters;
    em_seal_seed seed = em_draw_second_polynomial(parameters, parameters->prime_count, key);
    em_bfv_make_relin_digit(session->whole, key, digit, session->secret_key);
    return seed;
}

/* The next three are collective. They load their key from `input`, or with none they make it. */

static void get_secret_key(em_session *session, em_key_input *input)
{
    session->has_secret_key = true;
    if (!em_session_is_first(session) || !em_session_is_sound(session))
        return;
    session->secret_key = em_secret_alloc(secret_key_bytes(session));
    if (!em_session_allocated(session, session->secret_key))
        return;
    if (!input) {
        em_bfv_make_secret_key(session->whole, session->secret_key);
        return;
    }
    em_seal_load_secret_key(input->reader, session->parameters, session->secret_key);
    if (!em_seal_fault(input->reader) && !em_bfv_is_secret_key(session->whole, session->secret_key))
        em_seal_refuse_as_damaged(input->reader, "its coefficients are not those of a key");
    em_wipe_stack();
}

static void get_public_key(em_session *session, em_key_input *input)
{
    size_t words = em_bfv_public_key_words(session->parameters);
    session->public_key = allocate(session, words);
    if (!em_session_agree(session))
        return;
    if (em_session_is_first(session) && input)
        em_seal_load_public_key(input->reader, session->parameters, session->public_key);
    else if (em_session_is_first(session))
        make_public_key(session, session->public_key);
    MPI_Bcast(session->public_key, (int)words, MPI_UINT64_T, 0, session->comm);
}

static void get_relin_keys(em_session *session, em_key_input *input)
{
    size_t words = em_bfv_public_key_words(session->parameters), digits = digits_of(session);
    bool split = session->settings.layout == EM_LAYOUT_SPLIT;
    uint64_t *passing = split ? allocate(session, words) : NULL;
    if (split)
        session->relin_part = allocate(session, digits * part_words(session));
    else
        session->relin_key = allocate(session, digits * words);
    for (size_t digit = 0; digit < digits && em_session_agree(session); digit++) {
        uint64_t *key = split ? passing : session->relin_key + digit * words;
        if (em_session_is_first(session) && input) {
            em_seal_load_relin_digit(input->reader, session->parameters, digit, key);
            em_session_has_read(session, input->reader, input->path);
        } else if (em_session_is_first(session)) {
            make_relin_digit(session, digit, key);
        }
        MPI_Bcast(key, (int)words, MPI_UINT64_T, 0, session->comm);
        if (split)
            keep_part(session, digit, key);
    }
    free(passing);
}

int EMPICH_Bfv_keygen(EMPICH_Bfv bfv)
{
    if (!em_session_is_open(bfv))
        return em_session_refuse_handle(__func__);
    if (em_session_can_encrypt(bfv) && lacks(bfv, bfv->has_secret_key || bfv->public_key, "keys") &&
        lacks_relin_keys(bfv)) {
        get_secret_key(bfv, NULL);
        get_public_key(bfv, NULL);
        get_relin_keys(bfv, NULL);
        if (!em_session_agree(bfv)) {
            drop_secret_key(bfv);
            drop(&bfv->public_key);
            drop(&bfv->relin_key);
            drop(&bfv->relin_part);
        }
    }
    return em_session_finish(bfv, __func__);
}

static bool load(em_session *session, const char *path,
                 void (*get)(em_session *session, em_key_input *input))
{
    em_key_input input = {.fd = -1};
    if (em_session_is_first(session))
        em_key_input_open(session, &input, path, get == get_secret_key);
    get(session, &input);
    em_key_input_close(session, &input);
    return em_session_agree(session);
}

int EMPICH_Bfv_load_secret_key(EMPICH_Bfv bfv, const char *path)
{
    if (!em_session_is_open(bfv))
        return em_session_refuse_handle(__func__);
    if (lacks(bfv, bfv->has_secret_key, "a secret key") && !load(bfv, path, get_secret_key))
        drop_secret_key(bfv);
    return em_session_finish(bfv, __func__);
}

int EMPICH_Bfv_load_public_key(EMPICH_Bfv bfv, const char *path)
{
    if (!em_session_is_open(bfv))
        return em_session_refuse_handle(__func__);
    if (lacks(bfv, bfv->public_key, "a public key") && !load(bfv, path, get_public_key))
        drop(&bfv->public_key);
    return em_session_finish(bfv, __func__);
}

int EMPICH_Bfv_load_relin_keys(EMPICH_Bfv bfv, const char *path)
{
    if (!em_session_is_open(bfv))
        return em_session_refuse_handle(__func__);
    if (can_relinearise(bfv) && lacks_relin_keys(bfv) && !load(bfv, path, get_relin_keys)) {
        drop(&bfv->relin_key);
        drop(&bfv->relin_part);
    }
    return em_session_finish(bfv, __func__);
}

static void put_fresh_keys(em_session *session, em_key_output *output, em_seal_kind kind)
{
    const em_seal_format *format = &session->settings.format;
    uint64_t *key = allocate(session, em_bfv_public_key_words(session->parameters));
    if (key && kind == EM_SEAL_PUBLIC_KEY) {
        em_seal_seed seed = make_public_key(session, key);
        em_seal_save_public_key(output->writer, output->sink, format, key, &seed);
    } else if (key && can_relinearise(session)) {
        for (size_t digit = 0; digit < digits_of(session); digit++) {
            em_seal_seed seed = make_relin_digit(session, digit, key);
            em_seal_save_relin_digit(output->writer, output->sink, format, digit, key, &seed);
        }
    }
    free(key);
}

static void put(em_session *session, em_key_output *output, em_seal_kind kind)
{
    const em_seal_format *format = &session->settings.format;
    if (kind == EM_SEAL_PARAMETERS)
        em_seal_save_parameters(output->writer, output->sink, format);
    else if (em_session_needs_secret_key(session) && kind == EM_SEAL_SECRET_KEY)
        em_seal_save_secret_key(output->writer, output->sink, format, session->secret_key);
    else if (session->has_secret_key)
        put_fresh_keys(session, output, kind);
}

static int save(const char *call, em_session *session, const char *path, em_seal_kind kind)
{
    if (!em_session_is_open(session))
        return em_session_refuse_handle(call);
    if (em_session_is_first(session)) {
        em_key_output output;
        if (em_key_output_open(session, &output, path, kind == EM_SEAL_SECRET_KEY))
            put(session, &output, kind);
        em_key_output_close(session, &output);
    }
    em_session_agree(session);
    return em_session_finish(session, call);
}

int EMPICH_Bfv_save_parameters(EMPICH_Bfv bfv, const char *path)
{
    return save(__func__, bfv, path, EM_SEAL_PARAMETERS);
}

int EMPICH_Bfv_save_secret_key(EMPICH_Bfv bfv, const char *path)
{
    return save(__func__, bfv, path, EM_SEAL_SECRET_KEY);
}

int EMPICH_Bfv_save_public_key(EMPICH_Bfv bfv, const char *path)
{
    return save(__func__, bfv, path, EM_SEAL_PUBLIC_KEY);
}

int EMPICH_Bfv_save_relin_keys(EMPICH_Bfv bfv, const char *path)
{
    return save(__func__, bfv, path, EM_SEAL_RELIN_KEYS);
}
