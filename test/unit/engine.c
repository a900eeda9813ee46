/* Every collective of the engine against a serial model, with threads as ranks: in each form, under
 * each algorithm, on several layouts, and with each rank describing its data in its own way. */
#include <pthread.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "../support/thread_runtime.h"
#include "mpi/coll/encrypted/calls/builders.h"
#include "mpi/coll/encrypted/engine/queue.h"
#include "mpi/coll/encrypted/engine/scratch.h"
#include "mpi/coll/encrypted/protection/group_keys.h"
#include "mpi/coll/encrypted/tuning/select.h"
#include "shm/loan.h"

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define GAP 0xdeadbeef

enum { MOST_RANKS = 6, MOST_COMMUNICATORS = 2, CALLS_AT_ONCE = 14 };

typedef struct {
    const char *nodes; /* a digit for each rank */
    size_t piece_size;
    bool has_slots;
    int communicators; /* each rank has a thread for each */
} layout;

static const layout layouts[] = {
    {"00", 0, true, 1},       {"00", 100, true, 2},      {"00000", 200, true, 1},
    {"012", 1000, true, 1},   {"00011", 0, true, 1},     {"01010", 300, true, 1},
    {"001122", 500, true, 1}, {"011222", 200, false, 1}, {"0011", 200, true, 2},
    {"012234", 64, true, 1},
};

static em_algorithm_id chosen[EM_FAMILY_COUNT];

/* One thread's view. */
typedef struct {
    em_comm *comm;
    int tags;
    em_run_list running;
    em_plan keys_plan;
    em_run keys_run;
    uint64_t dice; /* alike on all ranks */
    size_t served[EM_COLLECTIVE_COUNT];
} member;

/* SplitMix64 */
static uint32_t scramble(uint64_t x)
{
    x *= 0x9e3779b97f4a7c15;
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
    return (uint32_t)((x ^ x >> 27) * 0x94d049bb133111eb >> 32);
}

static size_t roll(member *self, size_t sides)
{
    return scramble(++self->dice) % sides;
}

/* Exactly the memory that its words span, so that ASan sees a step outside it. */
typedef struct {
    em_handle type;
    size_t words, span;
    uint32_t *memory;
    void *address;
} buffer;

static buffer new_buffer(em_handle type, size_t words)
{
    ptrdiff_t first = words ? word_place(type, 0) : 0,
              last = words ? word_place(type, words - 1) : 0;
    buffer made = {type, words, (size_t)labs(last - first) + 1, NULL, NULL};
    made.memory = em_alloc(4 * made.span);
    for (size_t i = 0; i < made.span; i++)
        made.memory[i] = GAP;
    made.address = (void *)((uintptr_t)made.memory - (uintptr_t)MIN(first, last) * 4);
    return made;
}

static ptrdiff_t count_in(em_handle type, size_t words)
{
    return type == EMPTY ? 1 : (ptrdiff_t)words / word_types[type].words;
}

static void check_gaps_and_free(buffer *it)
{
    for (size_t i = 0; i < it->words; i++)
        *word_at(it->address, it->type, i) = GAP;
    for (size_t i = 0; i < it->span; i++)
        CHECK(it->memory[i] == GAP);
    free(it->memory);
}

/* The words of a buffer that go to, or come from, each rank, and the arrays that say so. */
typedef struct {
    em_range words[MOST_RANKS];
    ptrdiff_t counts[MOST_RANKS], places[MOST_RANKS];
    em_handle types[MOST_RANKS];
} sides;

typedef struct {
    em_run run;
    em_plan plan;
    em_collective collective;
    em_arguments arguments;
    size_t block; /* in words; a whole number of elements of every type */
    sides sent, received;
    buffer in, out;
    uint64_t seed, shape_seed;
    bool is_in_place, is_served, is_over;
} call;

#define IS(it, ...) is_one_of((it)->collective, (em_collective[]){__VA_ARGS__, EM_COLLECTIVE_COUNT})

static bool is_one_of(em_collective collective, const em_collective *list)
{
    while (*list != collective && *list != EM_COLLECTIVE_COUNT)
        list++;
    return *list == collective;
}

static bool combines(const call *it)
{
    return IS(it, EM_ALLREDUCE, EM_REDUCE, EM_SCAN, EM_EXSCAN, EM_REDUCE_SCATTER,
              EM_REDUCE_SCATTER_BLOCK);
}

/* Whether a rank sends different blocks to different ranks; and keeps what they send it apart. */
static bool sends_many(const call *it)
{
    return IS(it, EM_SCATTER, EM_SCATTERV, EM_ALLTOALL, EM_ALLTOALLV, EM_ALLTOALLW,
              EM_REDUCE_SCATTER, EM_REDUCE_SCATTER_BLOCK);
}

static bool receives_many(const call *it)
{
    return !combines(it) && !IS(it, EM_BCAST, EM_SCATTER, EM_SCATTERV);
}

static bool has_arrays(const call *it)
{
    return IS(it, EM_ALLGATHERV, EM_ALLTOALLV, EM_ALLTOALLW, EM_GATHERV, EM_SCATTERV,
              EM_REDUCE_SCATTER);
}

/* The model: how many words go from one rank to another, and what they are. */
static size_t words_between(const call *it, int from, int to)
{
    int root = it->arguments.root;
    if (IS(it, EM_BARRIER) || (IS(it, EM_REDUCE, EM_GATHER, EM_GATHERV) && to != root) ||
        (IS(it, EM_BCAST, EM_SCATTER, EM_SCATTERV) && from != root) ||
        (IS(it, EM_SCAN) && from > to) || (IS(it, EM_EXSCAN) && from >= to))
        return 0;
    uint64_t pair = (uint64_t)(sends_many(it) ? to : 0) + (uint64_t)(receives_many(it) ? from : 0);
    return has_arrays(it) ? it->block * (scramble(it->shape_seed + pair) % 3) : it->block;
}

static uint32_t word_between(const call *it, int from, int to, size_t index)
{
    uint64_t pair = (uint64_t)from * MOST_RANKS + (uint64_t)(sends_many(it) ? to : 0);
    return scramble(it->seed << 32 ^ pair << 24 ^ index);
}

static uint32_t reduced_word(const call *it, int size, int to, size_t index)
{
    uint32_t word = word_between(it, 0, to, index);
    for (int from = 1; from < size && words_between(it, from, to); from++)
        word = word_op(it->arguments.op, word, word_between(it, from, to, index));
    return word;
}

/* Returns the words in all. Where displacements allow it, the blocks lie in falling order. */
static size_t lay_out(const call *it, sides *side, const em_comm *comm, bool is_sent,
                      em_handle type)
{
    bool are_apart = is_sent ? sends_many(it) : receives_many(it);
    size_t end = 0;
    for (int i = 0; i < comm->size; i++) {
        int other = has_arrays(it) && !combines(it) ? comm->size - 1 - i : i;
        size_t words =
            is_sent ? words_between(it, comm->rank, other) : words_between(it, other, comm->rank);
        side->words[other] = (em_range){are_apart ? end : 0, words};
        side->counts[other] = count_in(type, words);
        side->places[other] = count_in(type, end);
        if (IS(it, EM_ALLTOALLW))
            side->places[other] *= 4 * word_types[type].extent;
        side->types[other] = type;
        end = are_apart ? end + words : MAX(end, words);
    }
    return end;
}

static bool may_be_in_place(const call *it, int rank, uint32_t own_dice)
{
    if (IS(it, EM_ALLTOALL, EM_ALLTOALLV, EM_ALLTOALLW, EM_ALLGATHER, EM_ALLGATHERV))
        return it->shape_seed % 2;
    if (IS(it, EM_REDUCE, EM_GATHER, EM_GATHERV, EM_SCATTER, EM_SCATTERV))
        return rank == it->arguments.root && own_dice % 2;
    return IS(it, EM_BCAST) || own_dice % 2;
}

static void describe_buffers(call *it, const em_comm *comm, em_handle send_type, em_handle type)
{
    size_t sent = lay_out(it, &it->sent, comm, true, send_type);
    size_t received = lay_out(it, &it->received, comm, false, type);
    /* The last rank's input counts for nobody, but is still there. */
    sent = IS(it, EM_EXSCAN) ? it->block : sent;
    em_arguments *arguments = &it->arguments;
    bool keeps_sent = it->is_in_place && IS(it, EM_SCATTER, EM_SCATTERV);
    it->in = new_buffer(send_type, it->is_in_place && !keeps_sent ? 0 : sent);
    it->out = new_buffer(type, keeps_sent ? 0 : MAX(received, it->is_in_place ? sent : 0));
    arguments->sendbuf = it->is_in_place && !keeps_sent ? EM_IN_PLACE : it->in.address;
    arguments->recvbuf = arguments->buffer = keeps_sent ? EM_IN_PLACE : it->out.address;
    if (keeps_sent)
        it->received.words[comm->rank].count = 0;
    for (int to = 0; it->is_in_place && receives_many(it) && !sends_many(it) && to < comm->size;
         to++)
        it->sent.words[to].first = it->received.words[comm->rank].first;
    arguments->count = count_in(type, it->block);
    arguments->sendcount = count_in(send_type, has_arrays(it) ? sent : it->block);
    arguments->recvcount = count_in(type, has_arrays(it) ? received : it->block);
    arguments->sendcounts = it->sent.counts;
    arguments->recvcounts = combines(it) ? it->sent.counts : it->received.counts;
    arguments->sdispls = it->sent.places;
    arguments->rdispls = it->received.places;
    arguments->displs = sends_many(it) ? it->sent.places : it->received.places;
    arguments->sendtypes = it->sent.types;
    arguments->recvtypes = it->received.types;
    arguments->datatype = arguments->recvtype = type;
    arguments->sendtype = send_type;
}

static void choose_call(member *self, call *it, em_collective collective)
{
    static const size_t blocks[] = {0, 6, 6, 18, 48, 48, 126, 300};
    const em_comm *comm = self->comm;
    *it = (call){.collective = collective, .block = blocks[roll(self, COUNT_OF(blocks))]};
    /* Past the sizes at which data is cut by default. */
    if (roll(self, comm->process->piece_size && comm->size > 2 ? 400 : 40) == 0)
        it->block = comm->nodes == 1 ? 9000 : 31200;
    it->seed = it->shape_seed = roll(self, 1 << 30);
    it->arguments.root = (int)roll(self, (size_t)comm->size);
    it->arguments.op = combines(it) ? (em_handle[]){SUM, SUM, USER_SUM, USER_ORDERED}[roll(self, 4)]
                                    : EM_NO_HANDLE;
    uint32_t own_dice = scramble(it->seed + (uint64_t)comm->rank);
    em_handle type = WORD + (int)(own_dice % (it->block ? PAIR : EMPTY));
    type = it->arguments.op == SUM ? WORD : type;
    it->is_in_place = may_be_in_place(it, comm->rank, own_dice / 64);
    bool has_one_type = combines(it) || it->is_in_place;
    describe_buffers(it, comm, has_one_type ? type : WORD + (int)(own_dice / 8 % PAIR), type);
}

/* One round of progress. */
static void advance_queue(member *self)
{
    em_run_list finished = TAILQ_HEAD_INITIALIZER(finished);
    if (!em_queue_advance(&self->running, &finished))
        usleep(1); /* on a busy machine, a yield would cost a whole time slice */
    for (em_run *run = TAILQ_FIRST(&finished); run; run = TAILQ_NEXT(run, link)) {
        if (run == &self->keys_run)
            em_group_keys_derive(self->comm, em_run_error(run));
        else
            ((call *)run)->is_over = true;
    }
}

static void plan_call(member *self, call *it, em_form form)
{
    em_plan_init(&it->plan, self->comm);
    /* As MPICH's bindings do. Other ranks may still make the call, with an empty type. */
    if (it->collective == EM_BCAST && it->arguments.count == 0)
        return;
    int outcome = em_builders[it->collective](&it->plan, &it->arguments);
    CHECK(outcome == 0 || outcome == EM_NOT_SERVED);
    if (!(it->is_served = outcome == 0))
        return;
    self->served[it->collective] += it->plan.longest_block > 0;
    if (it->plan.protection && !self->comm->keys) {
        em_group_keys_plan(&self->keys_plan, self->comm);
        em_run_init_unordered(&self->keys_run, &self->keys_plan);
        em_run_start(&self->keys_run);
        if (em_queue_add(&self->running, &self->keys_run))
            em_group_keys_derive(self->comm, em_run_error(&self->keys_run));
    }
    em_run_init(&it->run, &it->plan, form);
}

static void start_call(member *self, call *it)
{
    if (!it->is_served)
        return;
    int rank = self->comm->rank;
    it->seed++;
    const buffer *input = it->arguments.sendbuf == EM_IN_PLACE ? &it->out : &it->in;
    for (int to = 0; to < self->comm->size; to++) {
        em_range words = it->sent.words[to];
        for (size_t i = 0; i < words.count; i++)
            *word_at(input->address, input->type, words.first + i) = word_between(it, rank, to, i);
    }
    em_run_start(&it->run);
    it->is_over = it->run.form != EM_BLOCKING && em_queue_add(&self->running, &it->run);
}

static void wait_for(member *self, call *it)
{
    for (bool moved; !it->is_over; advance_queue(self)) {
        if (it->run.form == EM_BLOCKING)
            it->is_over = em_run_advance(&it->run, &moved);
    }
}

static void finish_call(member *self, call *it)
{
    if (!it->is_served)
        return;
    wait_for(self, it);
    CHECK(em_run_error(&it->run) == 0);
    int size = self->comm->size, rank = self->comm->rank;
    for (int other = 0; other < size; other++) {
        em_range got = it->received.words[other], sent = it->sent.words[other];
        for (size_t i = 0; i < got.count && (other == 0 || !combines(it)); i++)
            CHECK(*word_at(it->out.address, it->out.type, got.first + i) ==
                  (combines(it) ? reduced_word(it, size, rank, i)
                                : word_between(it, other, rank, i)));
        for (size_t i = 0; i < sent.count && it->in.words; i++)
            CHECK(*word_at(it->in.address, it->in.type, sent.first + i) ==
                  word_between(it, rank, other, i));
    }
}

static em_collective any_collective(member *self)
{
    size_t number = roll(self, EM_COLLECTIVE_COUNT + 4);
    return number < EM_COLLECTIVE_COUNT ? (em_collective)number : EM_ALLREDUCE;
}

/* More calls than a communicator runs at once, and than a process has slots. Persistent ones run
 * twice, and start in an order that differs between ranks. */
static void try_calls(member *self, em_form form)
{
    call *calls = em_alloc(CALLS_AT_ONCE * sizeof *calls);
    for (int i = 0; i < CALLS_AT_ONCE; i++) {
        choose_call(self, &calls[i], any_collective(self));
        plan_call(self, &calls[i], form);
    }
    int shift = form == EM_PERSISTENT ? 3 * self->comm->rank : 0;
    for (int starts = form == EM_PERSISTENT ? 2 : 1; starts > 0; starts--) {
        for (int i = 0; i < CALLS_AT_ONCE; i++) {
            start_call(self, &calls[(i + shift) % CALLS_AT_ONCE]);
            if (form == EM_BLOCKING)
                finish_call(self, &calls[i]);
        }
        for (int i = CALLS_AT_ONCE - 1; form != EM_BLOCKING && i >= 0; i--)
            finish_call(self, &calls[i]);
    }
    for (int i = 0; i < CALLS_AT_ONCE; i++) {
        em_plan_release(&calls[i].plan);
        check_gaps_and_free(&calls[i].in);
        check_gaps_and_free(&calls[i].out);
    }
    free(calls);
}

/* Every rank but the root must hear of it, however far from the root it is. */
static void bcast_of_wrong_length(member *self)
{
    uint32_t words[2] = {0};
    bool is_root = self->comm->rank == 0;
    call it = {.collective = EM_BCAST,
               .arguments = {.buffer = words, .count = is_root ? 1 : 2, .datatype = WORD}};
    plan_call(self, &it, EM_BLOCKING);
    start_call(self, &it);
    wait_for(self, &it);
    CHECK((em_run_error(&it.run) == 0) == is_root);
}

static void *act_as_rank(void *self)
{
    for (em_form form = EM_BLOCKING; form <= EM_PERSISTENT; form++)
        try_calls(self, form);
    if (chosen[EM_BCAST_FAMILY] != EM_SINGLE_COPY)
        bcast_of_wrong_length(self);
    return NULL;
}

typedef struct {
    layout layout;
    int size, node_of[MOST_RANKS];
    em_process processes[MOST_RANKS];
    member members[MOST_COMMUNICATORS * MOST_RANKS];
} job;

static size_t slots_size(const em_slots *slots)
{
    return slots->area_bytes * (size_t)slots->processes;
}

static void give_slots(job *it, const em_comm *comm)
{
    em_slots *slots = &comm->process->slots;
    em_slots_init(slots, comm->local_size, comm->local_index);
    slots->memory = comm->local_index ? it->processes[comm->local_ranks[0]].slots.memory
                                      : mmap(NULL, slots_size(slots), PROT_READ | PROT_WRITE,
                                             MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(slots->memory != MAP_FAILED);
}

static void start_job(job *it, layout how, uint64_t seed)
{
    *it = (job){.layout = how, .size = (int)strlen(how.nodes)};
    for (int rank = 0; rank < it->size; rank++) {
        it->node_of[rank] = how.nodes[rank] - '0';
        it->processes[rank] =
            (em_process){.claim_mutex = PTHREAD_MUTEX_INITIALIZER, .piece_size = how.piece_size};
    }
    for (int i = 0; i < how.communicators * it->size; i++) {
        member *self = &it->members[i];
        int rank = i % it->size;
        em_comm *comm = self->comm =
            em_comm_create(&it->processes[rank], it->size, rank, it->node_of);
        comm->mpi = &self->tags;
        comm->context = (uint32_t)(i / it->size);
        for (int neighbour = 0; neighbour < comm->local_size; neighbour++)
            comm->slot_owners[neighbour] = neighbour;
        if (how.has_slots && comm->context == 0)
            give_slots(it, comm);
        TAILQ_INIT(&self->running);
        self->dice = (2 * seed + comm->context) << 32;
    }
}

static void run_job(job *it)
{
    pthread_t threads[COUNT_OF(it->members)];
    int count = it->layout.communicators * it->size;
    for (int i = 0; i < count; i++)
        CHECK(pthread_create(&threads[i], NULL, act_as_rank, &it->members[i]) == 0);
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    CHECK(TAILQ_EMPTY(&unmatched));
}

static void end_job(job *it)
{
    for (int i = 0; i < it->layout.communicators * it->size; i++) {
        em_comm *comm = it->members[i].comm;
        em_slots *slots = &comm->process->slots;
        if (slots->memory && comm->context == 0 && comm->local_index == 0)
            munmap(slots->memory, slots_size(slots));
        em_group_keys_free(comm);
        free(comm);
    }
}

/* Each family moves on to its next algorithm. Allreduce's is forced. The others are the table's,
 * for blocks from a size that the calls with arrays straddle. Shorter blocks are bundled. */
static void choose_next_algorithms(em_table *table, const char **allreduce, bool splits)
{
    table->count = 0;
    for (em_family family = 0; family < EM_FAMILY_COUNT; family++) {
        em_algorithm_id *id = &chosen[family];
        do
            *id = (*id + 1) % EM_ALGORITHM_COUNT;
        while (!em_family_has(family, *id) || *id == EM_MPICH);
        em_table_key limit = {EM_NO_LIMIT, EM_NO_LIMIT, 200, EM_ANY_OPERATION};
        table->first[family] = table->count;
        if (splits && em_family_has(family, EM_BUNDLED))
            table->rules[table->count++] = (em_rule){family, limit, EM_BUNDLED};
        limit.bytes = EM_NO_LIMIT;
        table->rules[table->count++] =
            (em_rule){family, limit, family == EM_ALLREDUCE_FAMILY ? EM_SL_RS : *id};
    }
    *allreduce = em_algorithms[chosen[EM_ALLREDUCE_FAMILY]].name;
}

int main(int argc, char **argv)
{
    static job it;
    static const char *allreduce, *const others = "";
    em_table table = {.rules = calloc(EM_FAMILY_COUNT, 2 * sizeof(em_rule))};
    CHECK(table.rules);
    em_select_init(&table, (em_forcing){&allreduce, &others});
    uint64_t seed = argc > 1 ? strtoull(argv[1], NULL, 10) : 0;
    size_t served[EM_COLLECTIVE_COUNT] = {0}, concealed[EM_ALGORITHM_COUNT] = {0}, copied_once = 0;
    for (size_t l = 0; l < COUNT_OF(layouts); l++) {
        start_job(&it, layouts[l], seed * COUNT_OF(layouts) + l);
        for (int round = 0; round <= EM_HEAR; round++) {
            choose_next_algorithms(&table, &allreduce, round >= 5);
            concealed_bytes_sent = 0;
            run_job(&it);
            concealed[chosen[EM_ALLREDUCE_FAMILY]] += concealed_bytes_sent;
        }
        for (int c = 0; c < EM_COLLECTIVE_COUNT; c++)
            served[c] += it.members[0].served[c];
        copied_once += it.processes[1].counters[EM_BYTES_COPIED_ONCE];
        end_job(&it);
    }
    for (int c = 0; c < EM_COLLECTIVE_COUNT; c++)
        CHECK(served[c] > 10);
    for (int a = 0; a < EM_ALGORITHM_COUNT; a++)
        CHECK((concealed[a] > 0) == (a == EM_SL_A || a == EM_HEAR));
    uint32_t lent = 1, copy = 0;
    em_loan loan = em_loan_offer(&lent, sizeof lent);
    CHECK((copied_once > 0) == em_loan_read(&loan, &copy));
    em_scratch_finalize();
    free(table.rules);
    return 0;
}
