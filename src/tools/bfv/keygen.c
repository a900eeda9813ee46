/* empich bfv keygen: writes all its files, or none. */
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "private/bfv/calls/values.h"
#include "tools/bfv/actions.h"
#include "tools/bfv/signals.h"

/* The secret key is first, so that even a crash leaves no public key without it. */
static const struct {
    const char *name;
    int (*save)(EMPICH_Bfv bfv, const char *path);
} files[] = {{"secret-key", EMPICH_Bfv_save_secret_key},
             {"parameters", EMPICH_Bfv_save_parameters},
             {"public-key", EMPICH_Bfv_save_public_key},
             {"relin-keys", EMPICH_Bfv_save_relin_keys}};
enum { FILES = sizeof files / sizeof *files };

/* Static, for a signal handler. */
static struct {
    const char *path;
    bool is_new;
    char paths[FILES][PATH_MAX + 16];
    _Atomic int written;
} keys;

static int prepare(em_error *error)
{
    keys.is_new = mkdir(keys.path, 0777) == 0;
    if (!keys.is_new && errno != EEXIST)
        return em_fail(error, "cannot make the folder '%s': %s", keys.path, strerror(errno));
    for (int i = 0; i < FILES; i++) {
        snprintf(keys.paths[i], sizeof keys.paths[i], "%s/%s", keys.path, files[i].name);
        if (lstat(keys.paths[i], &(struct stat){0}) == 0)
            return em_fail(error, "'%s' already exists and is left as it is. Give another folder",
                           keys.paths[i]);
    }
    return 0;
}

static void take_back(void)
{
    while (keys.written > 0)
        unlink(keys.paths[--keys.written]);
    if (keys.is_new)
        rmdir(keys.path);
}

static void describe(const em_bfv_job *job, int written)
{
    int64_t modulus = 0;
    int bits = 0, depth = 0;
    EMPICH_Bfv_describe(job->bfv, NULL, &modulus, &bits, &depth);
    printf("Wrote");
    for (int i = 0; i < written; i++)
        printf("%s %s", i == 0 ? "" : i + 1 < written ? "," : " and", files[i].name);
    printf(" in %s\n"
           "Degree %d, a modulus of %d bits, depth %d\n"
           "Plain modulus %" PRId64 ": values from %" PRId64 " to %" PRId64 "\n",
           job->options.operands[0], job->degree, bits, depth, modulus, em_least_value(job->bfv),
           em_greatest_value(job->bfv));
    if (!em_bfv_has_slots(job->bfv->parameters))
        puts("It allows no slots, so values are coefficients, and multiply as polynomials");
}

bool em_bfv_run_keygen(em_bfv_job *job)
{
    keys.path = job->options.operands[0];
    em_bfv_on_signal(job->rank == 0 ? take_back : NULL);
    em_error error;
    bool worked = em_bfv_first_succeeded(job, job->rank == 0 ? prepare(&error) : 0, &error) &&
                  em_bfv_succeeded(job, EMPICH_Bfv_keygen(job->bfv));
    int wanted = job->bfv->parameters->prime_count > 1 ? FILES : FILES - 1;
    for (int i = 0; worked && i < wanted; i++) {
        worked = em_bfv_succeeded(job, files[i].save(job->bfv, keys.paths[i]));
        keys.written += worked;
    }
    em_bfv_on_signal(NULL);
    if (job->rank == 0 && !worked)
        take_back();
    else if (job->rank == 0 && !job->options.quiet)
        describe(job, wanted);
    return worked;
}
