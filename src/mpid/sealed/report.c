/* The evidence that a job leaves: facts from rank 0, and counts summed over all ranks. */
#include "mpid/sealed/netmod.h"

#include <inttypes.h>
#include <json.h>

static struct json_object *facts, *counts;
static FILE *report_file;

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

struct json_object *em_report_facts(void)
{
    em_report_threads();
    return facts;
}

void em_report_count(const char *section, const char *name, uint64_t count)
{
    struct json_object *group = json_object_object_get(made(&counts), section);
    if (!group)
        json_object_object_add(counts, section, made(&group));
    int64_t sum = json_object_get_int64(json_object_object_get(group, name)) + (int64_t)count;
    json_object_object_add(group, name, json_object_new_int64(sum));
}

void em_report_each_count(void (*visit)(const char *section, const char *name, uint64_t count))
{
    json_object_object_foreach(made(&counts), section, group)
    {
        json_object_object_foreach(group, name, count)
            visit(section, name, (uint64_t)json_object_get_int64(count));
    }
}

/* Opened now, so that a bad path stops the job before it runs and an old report cannot pass for
 * this job's. */
int em_report_start(em_error *error)
{
    const char *path = MPIR_CVAR_ENCRYPT_REPORT_FILE;
    if (MPIR_Process.rank != 0 || !path[0] || (report_file = fopen(path, "we")))
        return 0;
    return em_fail(error,
                   "cannot write the report to %s: %s. Set MPIR_CVAR_ENCRYPT_REPORT_FILE to a file "
                   "that rank 0 can write.",
                   path, strerror(errno));
}

static void print_report(FILE *out)
{
    fprintf(out, "Encrypted MPICH %s report: %d ranks on %d hosts\n", EM_VERSION, MPIR_Process.size,
            MPIR_Process.num_nodes);
    json_object_object_foreach(em_report_facts(), fact, text)
    {
        if (!strstr(fact, "_why"))
            fprintf(out, "  %s: %s\n", fact, json_object_get_string(text));
    }
    json_object_object_foreach(counts, section, group)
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

static void write_report_file(void)
{
    struct json_object *report = json_object_new_object();
    json_object_object_add(report, "format", json_object_new_int(1));
    json_object_object_add(report, "version", json_object_new_string(EM_VERSION));
    json_object_object_add(report, "finished", json_object_new_int64(time(NULL)));
    json_object_object_add(report, "ranks", json_object_new_int(MPIR_Process.size));
    json_object_object_add(report, "hosts", json_object_new_int(MPIR_Process.num_nodes));
    json_object_object_add(report, "facts", json_object_get(em_report_facts()));
    json_object_object_add(report, "counts", json_object_get(counts));
    fprintf(report_file, "%s\n",
            json_object_to_json_string_ext(report, JSON_C_TO_STRING_PRETTY |
                                                       JSON_C_TO_STRING_SPACED |
                                                       JSON_C_TO_STRING_NOSLASHESCAPE));
    json_object_put(report);
    if (fclose(report_file) != 0) {
        fprintf(stderr, "Encrypted MPICH: cannot write the report to %s: %s. Here it is instead.\n",
                MPIR_CVAR_ENCRYPT_REPORT_FILE, strerror(errno));
        print_report(stderr);
    }
    report_file = NULL;
}

void em_report_finish(void)
{
    if (report_file)
        write_report_file();
    if (MPIR_Process.rank == 0 && MPIR_CVAR_ENCRYPT_REPORT)
        print_report(stderr);
    json_object_put(facts);
    json_object_put(counts);
    facts = counts = NULL;
}
