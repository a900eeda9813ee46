#include "job/audit.h"

#include <json.h>

#include "job/mpich.h"
#include "job/report.h"

static FILE *report_file;

/* Opened now, so that a bad path stops the job before it runs and an old report cannot pass for
 * this job's. */
int em_audit_start(em_error *error)
{
    const char *path = MPIR_CVAR_ENCRYPT_REPORT_FILE;
    if (MPIR_Process.rank != 0 || !path[0] || (report_file = fopen(path, "we")))
        return 0;
    return em_fail(error,
                   "cannot write the report to %s: %s. Set MPIR_CVAR_ENCRYPT_REPORT_FILE to a file "
                   "that rank 0 can write.",
                   path, strerror(errno));
}

void em_audit_complete(void)
{
    if (!report_file)
        return;
    struct json_object *report = json_object_new_object();
    json_object_object_add(report, "format", json_object_new_int(1));
    json_object_object_add(report, "version", json_object_new_string(EM_VERSION));
    json_object_object_add(report, "finished", json_object_new_int64(time(NULL)));
    json_object_object_add(report, "ranks", json_object_new_int(MPIR_Process.size));
    json_object_object_add(report, "hosts", json_object_new_int(MPIR_Process.num_nodes));
    json_object_object_add(report, "facts", json_object_get(em_report_facts()));
    json_object_object_add(report, "counts", json_object_get(em_report_counts()));
    fprintf(report_file, "%s\n",
            json_object_to_json_string_ext(report, JSON_C_TO_STRING_PRETTY |
                                                       JSON_C_TO_STRING_SPACED |
                                                       JSON_C_TO_STRING_NOSLASHESCAPE));
    json_object_put(report);
    if (fclose(report_file) != 0) {
        fprintf(stderr, "Encrypted MPICH: cannot write the report to %s: %s. Here it is instead.\n",
                MPIR_CVAR_ENCRYPT_REPORT_FILE, strerror(errno));
        em_report_print(stderr);
    }
    report_file = NULL;
}
