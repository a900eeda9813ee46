#include "tools/adopt/adopt.h"

#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tools/adopt/change.h"
#include "tools/adopt/plan.h"
#include "tools/adopt/survey.h"
#include "tools/cli.h"
#include "tools/info/result.h"

#define COMMAND "adopt"

static const char usage[] =
    "Usage: empich adopt [--undo] ENV\n"
    "Make the conda environment or venv in the folder ENV use this installation's libraries,\n"
    "mpiexec and compiler wrappers. Nothing changes unless Encrypted MPICH has every MPI\n"
    "symbol that ENV imports. ENV's own MPICH is kept in ENV/" EM_STATE ". The command is safe to\n"
    "interrupt, and must be repeated after an update of MPICH in ENV; 'empich info ENV' tells.\n\n"
    "  -u, --undo  give ENV its own MPI back, which sends plaintext\n"
    "  -h, --help  show this text\n";

/* This program is bin/empich in it. */
static int find_installation(char folder[PATH_MAX], em_error *error)
{
    if (!realpath("/proc/self/exe", folder))
        return em_fail(error, "cannot find this installation: /proc/self/exe: %s", strerror(errno));
    for (int level = 0; level < 2 && strchr(folder, '/'); level++)
        *strrchr(folder, '/') = '\0';
    return 0;
}

static void print_findings(const char *label, json_object *lines)
{
    for (size_t i = 0; i < json_object_array_length(lines); i++)
        fprintf(stderr, "empich " COMMAND ": %s%s\n", label, em_result_text_at(lines, i));
}

static int check(const em_environment *environment, const char *installation, json_object *plan,
                 em_error *error)
{
    em_findings findings = {json_object_new_array(), json_object_new_array()};
    int failed = em_survey(environment, installation, plan, findings, error);
    print_findings("warning: ", findings.warnings);
    print_findings("", findings.problems);
    if (!failed && json_object_array_length(findings.problems) > 0)
        failed = em_fail(error,
                         "nothing was changed. Remove the packages of those files from %s, or "
                         "install their builds for MPICH, such as for MPICH 4.2",
                         environment->root);
    json_object_put(findings.problems);
    json_object_put(findings.warnings);
    return failed;
}

static int adopt(const em_environment *environment, em_record *record, em_error *error)
{
    char installation[PATH_MAX];
    if (find_installation(installation, error))
        return -1;
    if (strcmp(installation, environment->root) == 0)
        return em_fail(error, "%s is this installation itself, and needs no adopting",
                       installation);
    json_object *plan = em_plan_links(environment, installation, !record->is_finished);
    int failed = check(environment, installation, plan, error) ||
                 em_change_adopt(record, installation, plan, error);
    json_object_put(plan);
    if (!failed)
        printf("%s now uses Encrypted MPICH from %s, which every host needs at that path.\n",
               environment->root, installation);
    return failed;
}

static int undo(const em_environment *environment, em_record *record, em_error *error)
{
    bool was_adopted = record->exists;
    if (em_change_undo(record, error))
        return -1;
    printf(was_adopted ? "%s no longer uses Encrypted MPICH. Its own MPI sends plaintext.\n"
                       : "%s is not adopted, so there is nothing to undo.\n",
           environment->root);
    return 0;
}

int em_adopt_main(int argc, char **argv)
{
    static const struct option known[] = {
        {"undo", no_argument, NULL, 'u'}, {"help", no_argument, NULL, 'h'}, {0}};
    bool undoing = false;
    for (int code = 0; (code = getopt_long(argc, argv, ":uh", known, NULL)) != -1;) {
        if (code == 'h') {
            fputs(usage, stdout);
            return em_cli_finish(EM_EXIT_OK);
        }
        if (code != 'u')
            em_cli_refuse_option(COMMAND, code, argv);
        undoing = true;
    }
    if (argc - optind != 1 || !*argv[optind])
        em_cli_refuse(COMMAND, "name one environment's folder, such as \"$CONDA_PREFIX\" or "
                               "\"$VIRTUAL_ENV\"");

    em_environment environment;
    em_record record = {0};
    em_error error;
    bool failed = em_environment_enter(&environment, argv[optind], &error) ||
                  em_environment_claim(&environment, &error) || em_record_read(&record, &error) ||
                  (undoing ? undo : adopt)(&environment, &record, &error);
    em_record_free(&record);
    if (failed)
        fprintf(stderr, "empich " COMMAND ": %s\n", error.text);
    return em_cli_finish(failed ? EM_EXIT_FAILED : EM_EXIT_OK);
}
