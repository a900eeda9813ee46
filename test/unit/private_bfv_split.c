/* Any number of ranks (here threads), route and back end give the bits of one rank's portable code.
 */
#include <pthread.h>

#include "../support/bfv_model.h"

enum { MOST_RANKS = 40, FAILURE = 77 };

typedef struct {
    const owner *owner;
    const uint64_t *a, *b, *plaintext;
    uint64_t *result;
    int ranks, exchanges_until_failure;
    bool spans_hosts;
    pthread_barrier_t barrier;
    struct {
        const uint64_t *from;
        em_bfv_pieces pieces;
    } sent[MOST_RANKS];
} job;

typedef struct {
    job *job;
    int rank, exchanges, result;
    pthread_t thread;
} worker;

static int alltoall(void *link, const uint64_t *from, em_bfv_pieces sent, uint64_t *to,
                    em_bfv_pieces received)
{
    worker *self = link;
    job *job = self->job;
    CHECK(from != to);
    if (++self->exchanges == job->exchanges_until_failure)
        return FAILURE;
    job->sent[self->rank].from = from;
    job->sent[self->rank].pieces = sent;
    pthread_barrier_wait(&job->barrier);
    for (int rank = 0; rank < job->ranks; rank++) {
        em_bfv_pieces theirs = job->sent[rank].pieces;
        CHECK(theirs.counts[self->rank] == received.counts[rank]);
        memcpy(to + received.offsets[rank], job->sent[rank].from + theirs.offsets[self->rank],
               received.counts[rank] * sizeof *to);
    }
    pthread_barrier_wait(&job->barrier);
    return 0;
}

/* Uses every operation. */
static int compute(const job *job, em_bfv *bfv, uint64_t *a, uint64_t *b, uint64_t *c,
                   const uint64_t *relin_key)
{
    int result = em_bfv_multiply_plain(bfv, b, b, job->plaintext,
                                       em_bfv_plaintext_norm(bfv, job->plaintext));
    if (!result && job->owner->parameters.prime_count > 1) {
        result = em_bfv_multiply(bfv, a, a, b, relin_key);
        result = result ? result : em_bfv_square(bfv, b, b, relin_key);
    }
    em_bfv_weighted_sum(bfv, c, (const uint64_t *[]){a, b}, (int64_t[]){3, -5}, 2);
    em_bfv_add_plain(bfv, b, c, job->plaintext);
    em_bfv_add_scalar(bfv, c, b, -9);
    em_bfv_multiply_scalar(bfv, b, b, 4);
    em_bfv_add(bfv, c, c, b);
    em_bfv_subtract(bfv, c, c, a);
    return result;
}

static void *work(void *argument)
{
    worker *self = argument;
    const job *job = self->job;
    const em_bfv_parameters *parameters = &job->owner->parameters;
    em_bfv_team team = {{self->rank, job->ranks}, alltoall, self, job->spans_hosts};
    size_t words = em_bfv_ciphertext_part_words(parameters, team.place);
    size_t key_words = em_bfv_key_part_words(parameters, team.place);
    size_t digits = parameters->prime_count - 1, most_rows = digits / job->ranks + 1;
    CHECK(key_words <= 2 * most_rows * parameters->degree);

    /* One word in, because no array needs an alignment. */
    uint64_t *memory = em_bfv_allocate(1 + 3 * words + digits * key_words);
    uint64_t *a = memory + 1, *b = a + words, *c = b + words, *relin_key = c + words;
    em_bfv_cut_ciphertext(parameters, team.place, a, job->a);
    em_bfv_cut_ciphertext(parameters, team.place, b, job->b);
    for (size_t digit = 0; digit < digits; digit++)
        em_bfv_cut_key(parameters, team.place, relin_key + digit * key_words,
                       job->owner->relin_key + digit * em_bfv_public_key_words(parameters));
    em_bfv *bfv = new_context(parameters, &team);
    self->result = compute(job, bfv, a, b, c, relin_key);
    if (!self->result)
        em_bfv_join_ciphertext(parameters, team.place, job->result, c);
    em_bfv_destroy(bfv);
    free(memory);
    return NULL;
}

static uint64_t *run(job job, int ranks)
{
    worker workers[MOST_RANKS];
    job.ranks = ranks;
    job.result = new_words(em_bfv_ciphertext_words(&job.owner->parameters));
    pthread_barrier_init(&job.barrier, NULL, ranks);
    for (int rank = 0; rank < ranks; rank++) {
        workers[rank] = (worker){&job, .rank = rank};
        CHECK(pthread_create(&workers[rank].thread, NULL, work, &workers[rank]) == 0);
    }
    for (int rank = 0; rank < ranks; rank++) {
        pthread_join(workers[rank].thread, NULL);
        CHECK(workers[rank].result == (job.exchanges_until_failure ? FAILURE : 0));
        CHECK(workers[rank].exchanges == job.exchanges_until_failure || !workers[rank].result);
    }
    pthread_barrier_destroy(&job.barrier);
    return job.result;
}

/* `ranks` ends with 0. */
static void test_teams(em_bfv_parameters parameters, const int *ranks)
{
    size_t count, words = em_bfv_ciphertext_words(&parameters);
    const em_back_end *back_ends = em_back_ends(&count);
    owner o = new_owner(parameters);
    job job = {&o, encrypted(&o, new_plaintext(&o)), encrypted(&o, new_plaintext(&o)),
               .plaintext = new_plaintext(&o)};
    use_kernels(&back_ends[0]);
    const uint64_t *expected = run(job, 1);
    for (size_t i = 1; i < count; i++) {
        use_kernels(&back_ends[i]);
        CHECK(SAME_WORDS(run(job, 1), expected, words));
    }
    for (int route = 0; route < 2; route++) {
        job.spans_hosts = route;
        job.exchanges_until_failure = 0;
        for (const int *team = ranks; *team; team++)
            CHECK(SAME_WORDS(run(job, *team), expected, words));
        job.exchanges_until_failure = 2;
        run(job, 2);
    }
    free_owner(&o);
}

int main(void)
{
    test_teams(PARAMETERS(4096, -17, 26, 27, 28, 28), (int[]){2, 3, 4, 5, 9, 0});
    test_teams(PARAMETERS(32768, -17, 40, 49, 60, 30, 50, 55), (int[]){2, 0}); /* several bands */
    test_teams(PARAMETERS(4096, 1000, 55, 54), (int[]){2, 3, 0});
    test_teams(PARAMETERS(1024, 2, 27), (int[]){MOST_RANKS, 0}); /* some ranks hold no column */
    return 0;
}
