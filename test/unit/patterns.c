/* Plays every pattern on every group size up to 40, with lists of members in place of data. */
#include <string.h>

#include "../support/check.h"
#include "mpi/coll/encrypted/patterns/pattern.h"

enum { MOST = 40, COUNT = 45 };

typedef struct {
    unsigned char members[MOST], length;
} value;

typedef struct {
    em_step step;
    int index;
    bool is_done;
    value input[COUNT], held[COUNT];
} member;

/* A message that has been sent and not yet taken. */
static struct {
    value data[COUNT];
    size_t count;
} mail[MOST][MOST];

static member group[MOST];

static value joined(value left, value right)
{
    CHECK(left.length + right.length <= MOST);
    memcpy(left.members + left.length, right.members, right.length);
    left.length += right.length;
    return left;
}

static void receive(member *it, const value *data)
{
    for (size_t i = 0; i < it->step.receive.count; i++) {
        size_t at = it->step.receive.first + i;
        value mine = it->step.use == EM_WITH_INPUT ? it->input[at] : it->held[at];
        if (it->step.use == EM_STORE)
            it->held[at] = data[i];
        else if (it->step.use == EM_THEIRS_ON_RIGHT)
            it->held[at] = joined(mine, data[i]);
        else
            it->held[at] = joined(data[i], mine);
    }
}

/* Returns whether anything happened. */
static bool act(em_pattern *pattern, em_place place)
{
    member *it = &group[place.me];
    em_step *step = &it->step;
    if (step->send.count) {
        if (mail[place.me][step->send_to].count)
            return false;
        memcpy(mail[place.me][step->send_to].data, it->held + step->send.first,
               step->send.count * sizeof(value));
        mail[place.me][step->send_to].count = step->send.count;
        step->send.count = 0;
    } else if (step->receive.count) {
        if (!mail[step->receive_from][place.me].count)
            return false;
        CHECK(mail[step->receive_from][place.me].count == step->receive.count);
        receive(it, mail[step->receive_from][place.me].data);
        mail[step->receive_from][place.me].count = step->receive.count = 0;
    } else if (!it->is_done) {
        *step = (em_step){0};
        it->is_done = !pattern(place, it->index++, step);
    } else {
        return false;
    }
    return true;
}

static void play(em_pattern *pattern, em_place place)
{
    memset(group, 0, sizeof group);
    for (int me = 0; me < place.size; me++) {
        for (int i = 0; i < COUNT; i++)
            group[me].input[i] = group[me].held[i] = (value){{(unsigned char)me}, 1};
    }
    for (bool moved = true; moved;) {
        moved = false;
        for (place.me = 0; place.me < place.size; place.me++)
            moved |= act(pattern, place);
    }
    for (int me = 0; me < place.size; me++) {
        CHECK(group[me].is_done);
        for (int other = 0; other < place.size; other++)
            CHECK(mail[me][other].count == 0);
    }
}

static void check_total(value total, int size, bool is_ordered)
{
    CHECK(total.length == size);
    for (int me = 0; me < size; me++)
        CHECK(is_ordered ? total.members[me] == me : !!memchr(total.members, me, (size_t)size));
}

static void check_allreduce(em_pattern *pattern, int size, size_t count)
{
    play(pattern, (em_place){.size = size, .count = count});
    for (size_t i = 0; i < count; i++) {
        check_total(group[0].held[i], size, pattern != em_pattern_ring);
        for (int me = 1; me < size; me++)
            CHECK(memcmp(&group[me].held[i], &group[0].held[i], sizeof(value)) == 0);
    }
}

int main(void)
{
    for (int size = 1; size <= MOST; size++) {
        for (size_t count = 1; count <= COUNT; count += 11) {
            check_allreduce(em_pattern_doubling, size, count);
            check_allreduce(em_pattern_halving, size, count);
            check_allreduce(em_pattern_ring, size, count);
        }
        play(em_pattern_gather, (em_place){.size = size, .count = (size_t)size});
        for (int i = 0; i < size * size; i++)
            CHECK(group[i / size].held[i % size].members[0] == (i / size + i % size) % size);
        for (int root = 0; root < size; root += 3) {
            em_place place = {.size = size, .root = root, .count = 1};
            play(em_pattern_tree_up, place);
            check_total(group[root].held[0], size, false);
            play(em_pattern_tree_down, place);
            for (int me = 0; me < size; me++)
                CHECK(group[me].held[0].members[0] == root);
        }
    }
    return 0;
}
