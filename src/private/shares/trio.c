#include "private/shares/trio.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"
#include "private/shares/store.h"

enum { DEFAULT_FRACTION = 16, MOST_FRACTION = 30, DEFAULT_BATCHES = 16 };

typedef struct {
    int members[3], fraction, batches;
} settings;

static bool read_info(const em_federation *federation, const char *key,
                      char value[MPI_MAX_INFO_VAL + 1])
{
    int room = MPI_MAX_INFO_VAL + 1, is_set = 0;
    MPI_Info_get_string(federation->info, key, &room, value, &is_set);
    return is_set;
}

static int read_number(const em_federation *federation, const char *key, int most, int *number,
                       em_error *error)
{
    char value[MPI_MAX_INFO_VAL + 1];
    if (read_info(federation, key, value) &&
        (!em_text_number(value, strlen(value), most, number) || *number == 0))
        return em_fail(error, "the info key '%s' must be from 1 to %d, not '%.64s'", key, most,
                       value);
    return 0;
}

/* Places follow the parties' numbers, so the order of the names does not matter. */
static int parse_members(const em_federation *federation, char *names, int members[3],
                         em_error *error)
{
    bool is_named[EM_PARTIES_MAX] = {0};
    for (char *name, *rest = NULL; (name = strtok_r(names, "," EM_BLANKS, &rest)); names = NULL) {
        int party = 0;
        while (party < federation->parties && strcasecmp(name, federation->names[party]) != 0)
            party++;
        if (party == federation->parties)
            return em_fail(
                error, "the info key 'computing' names '%.64s', who is not on the roster", name);
        is_named[party] = true;
    }
    int found = 0;
    for (int party = 0; party < federation->parties; party++)
        if (is_named[party] && found++ < 3)
            members[found - 1] = party;
    if (found != 3)
        return em_fail(error, "the info key 'computing' must name three parties, not %d", found);
    return 0;
}

static int read_settings(const em_federation *federation, settings *chosen, em_error *error)
{
    char value[MPI_MAX_INFO_VAL + 1];
    *chosen = (settings){{0, 1, 2}, DEFAULT_FRACTION, DEFAULT_BATCHES};
    if (federation->parties < 3)
        return em_fail(error, "secret sharing needs three parties or more, and the roster has %d",
                       federation->parties);
    if (read_info(federation, "computing", value) &&
        parse_members(federation, value, chosen->members, error))
        return -1;
    if (read_number(federation, "fraction_bits", MOST_FRACTION, &chosen->fraction, error))
        return -1;
    return read_number(federation, "batches", EM_TRIO_MOST_BATCHES, &chosen->batches, error);
}

static em_trio *create(em_federation *federation, const settings *chosen, int lane, int lanes)
{
    em_trio *trio = aligned_alloc(_Alignof(em_trio), sizeof *trio);
    if (!trio)
        return NULL;
    memset(trio, 0, offsetof(em_trio, message));
    trio->federation = federation;
    trio->holders = 1;
    trio->place = EM_OUTSIDE;
    for (int place = 0; place < 3; place++) {
        trio->members[place] = chosen->members[place];
        if (trio->members[place] == federation->party)
            trio->place = place;
    }
    trio->lane = lane;
    trio->lanes = lanes;
    trio->fraction = (unsigned)chosen->fraction;
    trio->batches = (size_t)chosen->batches;
    em_hash(trio->history, chosen, sizeof *chosen, "", 0);
    return trio;
}

static void leave(void *shares)
{
    em_trio *trio = shares;
    trio->federation = NULL;
    em_trio_release(trio);
}

em_trio *em_trio_of(em_federation *federation, int *error_class, em_error *error)
{
    if (federation->shares)
        return federation->shares;
    settings chosen;
    if (read_settings(federation, &chosen, error)) {
        *error_class = federation->parties < 3 ? MPI_ERR_ARG : MPI_ERR_INFO_VALUE;
        return NULL;
    }
    em_trio *trio = create(federation, &chosen, federation->lane, federation->lanes);
    if (!trio || !(trio->for_extrema = create(federation, &chosen, 0, 1))) {
        free(trio);
        *error_class = MPI_ERR_NO_MEM;
        em_fail(error, "out of memory");
        return NULL;
    }
    federation->shares = trio;
    federation->free_shares = leave;
    return trio;
}

void em_trio_hold(em_trio *trio)
{
    trio->holders++;
}

void em_trio_release(em_trio *trio)
{
    if (!trio || --trio->holders > 0)
        return;
    em_trio_release(trio->for_extrema);
    em_circuit_shelf_clear(&trio->circuits);
    free(trio);
    em_store_empty();
}
