/* Every collective of the engine against a serial model, with threads as ranks: in each form, under
 * each algorithm, on several layouts, and with each rank describing its data in its own way. */
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "../support/thread_runtime.h"
#include "mpi/coll/encrypted/calls/builders.h"
#include "mpi/coll/encrypted/engine/queue.h"
#include "mpi/coll/encrypted/engine/scratch.h"
#include "mpi/coll/encrypted/protection/group_keys.h"
#include "mpi/coll/encrypted/tuning/select.h"

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define GAP 0xdeadbeef

enum { MOST_RANKS = 6, MOST_COMMUNICATORS = 2, CALLS_AT_ONCE = 10 };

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
};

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

typedef struct {
    em_run run;
    em_plan plan;
    em_collective collective;
    em_arguments arguments;
    ptrdiff_t counts[MOST_RANKS];
    size_t words;     /* of each rank's input */
    em_range result;  /* the words that this rank gets */
    size_t own_place; /* where the input lies in the output, in place */
    buffer in, out;
    uint64_t seed;
    bool is_in_place, is_served, is_over;
} call;

static uint32_t input_word(const call *it, int rank, size_t index)
{
    return scramble(it->seed << 32 ^ (uint64_t)rank << 24 ^ index);
}

static uint32_t model(const call *it, int size, size_t index)
{
    if (it->collective == EM_BCAST)
        return input_word(it, it->arguments.root, index);
    if (it->collective == EM_ALLGATHER)
        return input_word(it, (int)(index / it->words), index % it->words);
    uint32_t word = input_word(it, 0, index);
    for (int rank = 1; rank < size; rank++)
        word = word_op(it->arguments.op, word, input_word(it, rank, index));
    return word;
}

/* Sets the sizes, from `block`, which is a whole number of elements of every type. */
static void shape(call *it, const em_comm *comm, size_t block, em_handle type)
{
    size_t size = (size_t)comm->size, rank = (size_t)comm->rank;
    it->words = it->collective == EM_BARRIER ? 0 : block;
    it->result = (em_range){0, it->words};
    if (it->collective == EM_REDUCE && comm->rank != it->arguments.root) {
        it->result.count = 0;
        it->is_in_place = false;
    } else if (it->collective == EM_ALLGATHER) {
        it->result.count = size * block;
        it->own_place = rank * block;
    } else if (it->collective == EM_REDUCE_SCATTER_BLOCK) {
        it->words = size * block;
        it->result.first = rank * block;
    } else if (it->collective == EM_REDUCE_SCATTER) {
        it->words = 0;
        for (size_t other = 0; other < size; other++) {
            size_t words = block * ((other + it->seed) % 3);
            it->counts[other] = count_in(type, words);
            it->result = other == rank ? (em_range){it->words, words} : it->result;
            it->words += words;
        }
    }
}

static void choose_call(member *self, call *it, em_collective collective)
{
    static const size_t blocks[] = {0, 6, 6, 18, 48, 48, 126, 300};
    const em_comm *comm = self->comm;
    size_t block = blocks[roll(self, COUNT_OF(blocks))];
    /* Past the sizes at which the fixed rules change their method. */
    if (roll(self, comm->process->piece_size && comm->size > 2 ? 200 : 25) == 0)
        block = collective == EM_ALLREDUCE || collective == EM_REDUCE ? 18000 : 9000;
    bool combines = collective != EM_BCAST && collective != EM_ALLGATHER;
    *it = (call){.collective = collective, .seed = roll(self, 1 << 30)};
    it->arguments.root = (int)roll(self, (size_t)comm->size);
    it->arguments.op =
        combines ? (em_handle[]){SUM, SUM, USER_SUM, USER_ORDERED}[roll(self, 4)] : EM_NO_HANDLE;
    uint32_t own_dice = scramble(it->seed + (uint64_t)comm->rank);
    em_handle type = WORD + (int)(own_dice % (block ? PAIR : EMPTY));
    type = it->arguments.op == SUM ? WORD : type;
    em_handle send_type = collective == EM_ALLGATHER ? WORD + (int)(own_dice / 8 % PAIR) : type;
    it->is_in_place = collective == EM_BCAST || own_dice / 64 % 2;
    shape(it, comm, block, type);
    it->in = new_buffer(send_type, it->is_in_place ? 0 : it->words);
    it->out = new_buffer(type, MAX(it->result.count, it->is_in_place ? it->words : 0));
    em_arguments *arguments = &it->arguments;
    arguments->sendbuf = it->is_in_place ? EM_IN_PLACE : it->in.address;
    arguments->recvbuf = arguments->buffer = it->out.address;
    arguments->count = arguments->recvcount = count_in(type, block);
    arguments->sendcount = count_in(send_type, block);
    arguments->recvcounts = it->counts;
    arguments->datatype = arguments->recvtype = type;
    arguments->sendtype = send_type;
}

/* One round of progress. */
static void advance_queue(member *self)
{
    em_run_list finished = TAILQ_HEAD_INITIALIZER(finished);
    if (!em_queue_advance(&self->running, &finished))
        sched_yield();
    for (em_run *run = TAILQ_FIRST(&finished); run; run = TAILQ_NEXT(run, link)) {
        if (run == &self->keys_run)
            em_group_keys_derive(self->comm, em_run_error(run));
        else
            ((call *)run)->is_over = true;
    }
}

static void plan_call(member *self, call *it, em_form form)
{
    /* As MPICH's bindings do. Other ranks may still make the call, with an empty type. */
    if (it->collective == EM_BCAST && it->arguments.count == 0)
        return;
    em_plan_init(&it->plan, self->comm);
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
    for (size_t i = 0; i < it->words; i++) {
        *(it->is_in_place ? word_at(it->out.address, it->out.type, it->own_place + i)
                          : word_at(it->in.address, it->in.type, i)) = input_word(it, rank, i);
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
    for (size_t i = 0; i < it->result.count; i++)
        CHECK(*word_at(it->out.address, it->out.type, i) ==
              model(it, self->comm->size, it->result.first + i));
    for (size_t i = 0; i < it->in.words; i++)
        CHECK(*word_at(it->in.address, it->in.type, i) == input_word(it, self->comm->rank, i));
}

static em_collective any_collective(member *self)
{
    for (;;) {
        em_collective collective = (em_collective)roll(self, EM_COLLECTIVE_COUNT + 4);
        if (collective >= EM_COLLECTIVE_COUNT)
            return EM_ALLREDUCE;
        if (em_builders[collective])
            return collective;
    }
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

int main(int argc, char **argv)
{
    static job it;
    static const char *setting;
    em_rule rule = {{EM_NO_LIMIT, EM_NO_LIMIT, EM_NO_LIMIT, EM_ANY_OPERATION},
                    &em_algorithms[EM_SL_RS]};
    em_table table = {&rule, 1};
    em_select_init(&table, &setting);
    uint64_t seed = argc > 1 ? strtoull(argv[1], NULL, 10) : 0;
    size_t served[EM_COLLECTIVE_COUNT] = {0}, concealed[EM_ALGORITHM_COUNT] = {0};
    for (size_t l = 0; l < COUNT_OF(layouts); l++) {
        start_job(&it, layouts[l], seed * COUNT_OF(layouts) + l);
        for (int a = 0; a < EM_ALGORITHM_COUNT; a++) {
            setting = em_algorithms[a].name;
            concealed_bytes_sent = 0;
            run_job(&it);
            concealed[a] += concealed_bytes_sent;
        }
        for (int c = 0; c < EM_COLLECTIVE_COUNT; c++)
            served[c] += it.members[0].served[c];
        end_job(&it);
    }
    for (int c = 0; c < EM_COLLECTIVE_COUNT; c++)
        CHECK(!em_builders[c] || served[c] > 10);
    for (int a = 0; a < EM_ALGORITHM_COUNT; a++)
        CHECK((concealed[a] > 0) == (a == EM_SL_A || a == EM_HEAR));
    em_scratch_finalize();
    return 0;
}
