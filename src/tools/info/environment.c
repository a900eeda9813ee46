#include "tools/info/environment.h"

#include <stdio.h>
#include <unistd.h>

#include "tools/adopt/plan.h"
#include "tools/adopt/record.h"
#include "tools/adopt/survey.h"
#include "tools/cli.h"
#include "tools/info/search.h"

/* Where several apply, the first is given. */
typedef enum { UNKNOWN, NOT_ADOPTED, INTERRUPTED, ORPHANED, UNDONE, UNFIT, ADOPTED } verdict;

static const struct {
    const char *name;
    const char *sentence; /* after the environment's name */
} verdicts[] = {
    [UNKNOWN] = {"unknown", NULL},
    [NOT_ADOPTED] = {"not-adopted",
                     "is not adopted, so an MPI in it sends plaintext. Run 'empich adopt' on it."},
    [INTERRUPTED] = {"interrupted", "is only partly adopted, because 'empich adopt' did not "
                                    "finish. Run it again, with or without --undo."},
    [ORPHANED] = {"orphaned", "was adopted by an installation that is not there. Put that back, "
                              "or run 'empich adopt' again."},
    [UNDONE] = {"undone", "was adopted, but an update has undone that. Run 'empich adopt' again."},
    [UNFIT] = {"unfit", "was adopted, but has since gained files that Encrypted MPICH cannot "
                        "serve. Remove their packages, or install builds for MPICH."},
    [ADOPTED] = {"adopted", "is adopted: its MPI is Encrypted MPICH."},
};

static verdict judge_links(const em_environment *environment, em_findings findings, em_error *error)
{
    json_object *plan = em_plan_links(environment, EM_INSTALLATION_LINK, false);
    json_object_object_foreach(plan, path, target)
    {
        if (!em_link_leads_to(path, json_object_get_string(target)))
            json_object_array_add(findings.problems,
                                  em_result_string("%s is not Encrypted MPICH's", path));
    }
    verdict found = UNDONE;
    if (json_object_array_length(findings.problems) == 0)
        found = em_survey(environment, EM_INSTALLATION_LINK, plan, findings, error) ? UNKNOWN
                : json_object_array_length(findings.problems) > 0                   ? UNFIT
                                                                                    : ADOPTED;
    json_object_put(plan);
    return found;
}

/* `error` explains UNKNOWN. */
static verdict judge(const em_environment *environment, em_findings findings, em_error *error)
{
    em_record record;
    verdict found = em_record_read(&record, error) ? UNKNOWN
                    : !record.exists               ? NOT_ADOPTED
                    : !record.is_finished          ? INTERRUPTED
                    : access(EM_INSTALLATION_LINK "/lib/libmpi.so.12", R_OK) != 0
                        ? ORPHANED
                        : judge_links(environment, findings, error);
    em_record_free(&record);
    return found;
}

int em_info_describe_environment(const char *folder, em_info_format format)
{
    /* PATH may name relative folders, so it is searched before entering the environment. */
    em_findings findings = {json_object_new_array(), em_info_path_warnings()};
    em_environment environment;
    em_error error;
    char installation[PATH_MAX];
    bool exists = em_environment_enter(&environment, folder, &error) == 0;
    verdict found = exists ? judge(&environment, findings, &error) : UNKNOWN;
    bool is_linked = exists && em_link_read(EM_INSTALLATION_LINK, installation);

    json_object *result = em_result_new();
    const char *name = exists ? environment.root : folder;
    em_result_add(result, "environment", json_object_new_string(name));
    em_result_add(result, "installation", is_linked ? json_object_new_string(installation) : NULL);
    em_result_add(result, "adopted", json_object_new_boolean(found == ADOPTED));
    em_result_add(result, "verdict", json_object_new_string(verdicts[found].name));
    em_result_add(result, "message",
                  found == UNKNOWN ? json_object_new_string(error.text)
                                   : em_result_string("%s %s", name, verdicts[found].sentence));
    em_result_add(result, "problems", findings.problems);
    em_result_add(result, "warnings", findings.warnings);

    if (format == EM_INFO_TEXT && is_linked)
        printf("%-12s %s\n", "installation", installation);
    em_result_print_verdict(result, format);
    json_object_put(result);
    return em_cli_finish(found == ADOPTED ? EM_EXIT_OK : EM_EXIT_FAILED);
}
