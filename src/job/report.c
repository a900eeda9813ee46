#include "job/report.h"

#include <inttypes.h>
#include <json.h>

#include "job/cores.h"
#include "job/mpich.h"

static struct json_object *facts, *counts;

static struct json_object *made(struct json_object **object)
{
    if (!*object)
        *object = json_object_new_object();
    return *object;
}

void em_report_fact(const char *name, const char *text)
{
    json_object_object_add(made(&facts), name, json_object_new_string(text));
}

/* Only when asked, since counting the cores is slow. */
static void state_threads(void)
{
    char text[32];
    bool is_set = MPIR_CVAR_ENCRYPT_THREADS > 0;
    int threads = is_set ? MPIR_CVAR_ENCRYPT_THREADS : em_share_of_cores();
    snprintf(text, sizeof text, is_set || threads == 1 ? "%d" : "up to %d", threads);
    em_report_fact("threads", text);
    em_report_fact("threads_why", is_set ? "set by MPIR_CVAR_ENCRYPT_THREADS"
                                         : "this rank's share of the cores, used only when idle");
}

struct json_object *em_report_facts(void)
{
    state_threads();
    return facts;
}

struct json_object *em_report_counts(void)
{
    return made(&counts);
}

static void add_count(struct json_object *sums, const char *section, const char *name,
                      int64_t count)
{
    struct json_object *group = json_object_object_get(sums, section);
    if (!group)
        json_object_object_add(sums, section, made(&group));
    int64_t sum = json_object_get_int64(json_object_object_get(group, name)) + count;
    json_object_object_add(group, name, json_object_new_int64(sum));
}

void em_report_count(const char *section, const char *name, uint64_t count)
{
    add_count(em_report_counts(), section, name, (int64_t)count);
}

void em_report_add_counts(struct json_object *sums, struct json_object *more)
{
    json_object_object_foreach(more, section, group)
    {
        json_object_object_foreach(group, name, count)
            add_count(sums, section, name, json_object_get_int64(count));
    }
}

void em_report_print(FILE *out)
{
    fprintf(out, "Encrypted MPICH %s report: %d ranks on %d hosts\n", EM_VERSION, MPIR_Process.size,
            MPIR_Process.num_nodes);
    json_object_object_foreach(em_report_facts(), fact, text)
    {
        if (!strstr(fact, "_why"))
            fprintf(out, "  %s: %s\n", fact, json_object_get_string(text));
    }
    json_object_object_foreach(em_report_counts(), section, group)
    {
        fprintf(out, "  %s:", section);
        const char *separator = " ";
        json_object_object_foreach(group, name, count)
        {
            fprintf(out, "%s%s %" PRId64, separator, name, json_object_get_int64(count));
            separator = ", ";
        }
        fputc('\n', out);
    }
}

void em_report_clear(void)
{
    json_object_put(facts);
    json_object_put(counts);
    facts = counts = NULL;
}
