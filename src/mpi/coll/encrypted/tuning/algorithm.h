/* The allreduce algorithms: each is a pattern, the group that runs it, and how its data is
 * protected. */
#ifndef EM_COLL_ALGORITHM_H
#define EM_COLL_ALGORITHM_H

#include "mpi/coll/encrypted/patterns/pattern.h"

typedef enum { EM_SEALED_EACH_HOP, EM_SEALED_ONCE, EM_MASKED } em_protection_kind;

typedef struct {
    const char *name;
    em_grouping grouping;
    em_protection_kind protection;
    em_pattern *pattern;
} em_algorithm;

enum {
    EM_RD,
    EM_SL_RD,
    EM_SL_A,
    EM_RS,
    EM_SL_RS,
    EM_RING,
    EM_ML_RD,
    EM_ML_RS,
    EM_ML_RING,
    EM_HEAR,
    EM_ALGORITHM_COUNT
};

extern const em_algorithm em_algorithms[EM_ALGORITHM_COUNT];

/* True if `text` is `name` apart from letter case, `_` for `-`, and white space around it. */
bool em_name_matches(const char *text, const char *name);

/* NULL if there is none of that name. */
const em_algorithm *em_algorithm_named(const char *text);

/* "rd, sl-rd, ...", for messages. */
typedef struct {
    char text[128];
} em_name_list;
em_name_list em_algorithm_names(void);

#endif
