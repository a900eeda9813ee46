#include "mpi/coll/encrypted/tuning/algorithm.h"

#include <ctype.h>
#include <stdio.h>

const em_algorithm em_algorithms[EM_ALGORITHM_COUNT] = {
    [EM_RD] = {"rd", EM_ALL_RANKS, EM_SEALED_EACH_HOP, em_pattern_doubling},
    [EM_SL_RD] = {"sl-rd", EM_ONE_LEADER, EM_SEALED_EACH_HOP, em_pattern_doubling},
    [EM_SL_A] = {"sl-a", EM_ONE_LEADER, EM_SEALED_ONCE, em_pattern_gather},
    [EM_RS] = {"rs", EM_ALL_RANKS, EM_SEALED_EACH_HOP, em_pattern_halving},
    [EM_SL_RS] = {"sl-rs", EM_ONE_LEADER, EM_SEALED_EACH_HOP, em_pattern_halving},
    [EM_RING] = {"ring", EM_ALL_RANKS, EM_SEALED_EACH_HOP, em_pattern_ring},
    [EM_ML_RD] = {"ml-rd", EM_SLICE_LEADERS, EM_SEALED_EACH_HOP, em_pattern_doubling},
    [EM_ML_RS] = {"ml-rs", EM_SLICE_LEADERS, EM_SEALED_EACH_HOP, em_pattern_halving},
    [EM_ML_RING] = {"ml-ring", EM_SLICE_LEADERS, EM_SEALED_EACH_HOP, em_pattern_ring},
    [EM_HEAR] = {"hear", EM_SLICE_LEADERS, EM_MASKED, em_pattern_halving},
};

static const char *skip_space(const char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    return text;
}

/* Not tolower, which follows the program's locale: in a Turkish one, RING is not ring. */
static int plain(char letter)
{
    if (letter >= 'A' && letter <= 'Z')
        return letter - 'A' + 'a';
    return letter == '_' ? '-' : letter;
}

bool em_name_matches(const char *text, const char *name)
{
    for (text = skip_space(text); *name; text++, name++) {
        if (plain(*text) != plain(*name))
            return false;
    }
    return *skip_space(text) == '\0';
}

const em_algorithm *em_algorithm_named(const char *text)
{
    for (int i = 0; i < EM_ALGORITHM_COUNT; i++) {
        if (em_name_matches(text, em_algorithms[i].name))
            return &em_algorithms[i];
    }
    return NULL;
}

em_name_list em_algorithm_names(void)
{
    em_name_list list;
    size_t length = 0;
    for (int i = 0; i < EM_ALGORITHM_COUNT && length < sizeof list.text; i++) {
        length += (size_t)snprintf(list.text + length, sizeof list.text - length, "%s%s",
                                   i ? ", " : "", em_algorithms[i].name);
    }
    return list;
}
