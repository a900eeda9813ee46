/* The calls that make, describe and end a context. */
#include <stdio.h>
#include <strings.h>

#include "private/bfv/calls/key_files.h"
#include "private/bfv/seal/load.h"
#include "private/errors.h"

/* The index in `names`, which ends with NULL, of the key's value, or `fallback`. */
static int read_choice(em_session *session, MPI_Info info, const char *key,
                       const char *const *names, int fallback)
{
    char value[32], choices[64] = "";
    int size = sizeof value, found = 0;
    if (info != MPI_INFO_NULL)
        MPI_Info_get_string(info, key, &size, value, &found);
    if (!found)
        return fallback;
    for (int i = 0; names[i]; i++) {
        if (strcasecmp(value, names[i]) == 0)
            return i;
        size_t used = strlen(choices);
        snprintf(choices + used, sizeof choices - used, "%s%s", i ? ", " : "", names[i]);
    }
    em_session_fail(session, MPI_ERR_INFO_VALUE, "the info key '%s' is '%s'. Choose from %s", key,
                    value, choices);
    return fallback;
}

static void read_info(em_session *session, MPI_Info info)
{
    static const char *const layouts[] = {"auto", "whole", "split", NULL};
    static const char *const compressions[] = {"none", "zlib", "zstd", NULL};
    static const char *const ranges[] = {"unsigned", "signed", NULL};
    em_session_settings *settings = &session->settings;
    settings->layout = read_choice(session, info, "layout", layouts, EM_LAYOUT_AUTO);
    settings->format.compression =
        read_choice(session, info, "compression", compressions, settings->format.compression);
    settings->centred = read_choice(session, info, "values", ranges, true);
}

/* Where parameters come from: a file, or else a degree, or else a depth. */
typedef struct {
    bool from_file, custom;
    const char *path;
    int depth, degree, primes, plain_bits;
    const int *prime_bits;
    int64_t plain_modulus;
} recipe;

static void load_parameters(em_session *session, const char *path)
{
    em_key_input input;
    if (em_key_input_open(session, &input, path, false))
        em_seal_load_parameters(input.reader, &session->settings.format);
    em_key_input_close(session, &input);
}

static void make_parameters(em_session *session, const recipe *wanted)
{
    em_bfv_parameters *parameters = &session->settings.format.parameters;
    uint64_t modulus = (uint64_t)wanted->plain_modulus;
    size_t degree = (size_t)wanted->degree;
    em_error error;
    int result = 0;
    if (wanted->depth < 0 || wanted->degree < 0 || wanted->primes < 0 || wanted->plain_modulus < 0)
        result = em_fail(&error, "no parameter may be negative");
    else if (!wanted->custom)
        result =
            em_bfv_parameters_for_depth(parameters, wanted->depth, 0, wanted->plain_bits, &error);
    else if (wanted->primes == 0)
        result =
            em_bfv_parameters_for_degree(parameters, degree, modulus, wanted->plain_bits, &error);
    else if (em_session_needs(session, wanted->prime_bits, "prime_bits"))
        result =
            em_bfv_parameters_custom(parameters, degree, wanted->prime_bits, (size_t)wanted->primes,
                                     modulus, wanted->plain_bits, &error);
    if (result != 0)
        em_session_fail(session, MPI_ERR_ARG, "%s", error.text);
    session->settings.format.version = EM_SEAL_COMMON_VERSION;
    session->settings.format.compression = EM_SEAL_ZSTD;
}

static int init(const char *call, MPI_Comm comm, const recipe *wanted, MPI_Info info,
                EMPICH_Bfv *bfv)
{
    if (bfv)
        *bfv = NULL;
    int between_groups = 0;
    if (comm != MPI_COMM_NULL)
        MPI_Comm_test_inter(comm, &between_groups);
    if (comm == MPI_COMM_NULL || between_groups)
        return em_raise(between_groups ? comm : MPI_COMM_SELF, call, MPI_ERR_COMM,
                        &(em_error){"it needs an intracommunicator"});
    em_session *session = em_session_create(comm);
    if (!session)
        return em_raise(comm, call, MPI_ERR_NO_MEM, &(em_error){"out of memory"});

    if (em_session_needs(session, bfv, "bfv") && em_session_is_first(session)) {
        if (wanted->from_file)
            load_parameters(session, wanted->path);
        else
            make_parameters(session, wanted);
        read_info(session, info);
    }
    if (em_session_start(session) && bfv) {
        *bfv = session;
        return MPI_SUCCESS;
    }
    em_session_fault fault = session->fault;
    em_session_end(session);
    return em_raise(comm, call, fault.error_class, &fault.error);
}

int EMPICH_Bfv_init(MPI_Comm comm, int depth, int plain_bits, MPI_Info info, EMPICH_Bfv *bfv)
{
    return init(__func__, comm, &(recipe){.depth = depth, .plain_bits = plain_bits}, info, bfv);
}

int EMPICH_Bfv_init_custom(MPI_Comm comm, int degree, int primes, const int prime_bits[],
                           int64_t plain_modulus, int plain_bits, MPI_Info info, EMPICH_Bfv *bfv)
{
    recipe wanted = {.custom = true,
                     .degree = degree,
                     .primes = primes,
                     .prime_bits = prime_bits,
                     .plain_modulus = plain_modulus,
                     .plain_bits = plain_bits};
    return init(__func__, comm, &wanted, info, bfv);
}

int EMPICH_Bfv_init_from_file(MPI_Comm comm, const char *parameters, MPI_Info info, EMPICH_Bfv *bfv)
{
    return init(__func__, comm, &(recipe){.from_file = true, .path = parameters}, info, bfv);
}

int EMPICH_Bfv_finalize(EMPICH_Bfv *bfv)
{
    if (!bfv || !em_session_is_open(*bfv))
        return em_session_refuse_handle(__func__);
    em_session_end(*bfv);
    *bfv = NULL;
    return MPI_SUCCESS;
}

int EMPICH_Bfv_describe(EMPICH_Bfv bfv, int *degree, int64_t *plain_modulus, int *modulus_bits,
                        int *depth)
{
    if (!em_session_is_open(bfv))
        return em_session_refuse_handle(__func__);
    if (degree)
        *degree = (int)bfv->parameters->degree;
    if (plain_modulus)
        *plain_modulus = (int64_t)bfv->parameters->plain_modulus;
    if (modulus_bits)
        *modulus_bits = em_bfv_modulus_bits(bfv->parameters, bfv->parameters->prime_count);
    if (depth)
        *depth = em_bfv_depth(bfv->parameters);
    return MPI_SUCCESS;
}
