#include "tools/adopt/plan.h"

#include <dirent.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tools/info/result.h"

#define OURS(file) EM_INSTALLATION_LINK "/" file
#define WITHDRAWN EM_GUARDS "/withdrawn.sh"

/* What an installation lends. Its prefix may hold other software too, as /usr/local does. */
static const char *const lent[] = {
    "bin/@(mpiexec|mpiexec.hydra|mpirun|hydra_pmi_proxy)",
    "bin/@(mpicc|mpicxx|mpic++|mpifort|mpif77|mpif90|mpichversion|mpivars|empich)",
    "lib/lib@(mpi?(ch)?(fort|cxx)|mpi_require_encryption|empich).so*",
    "lib/pkgconfig/@(encrypted-mpich|mpich|empich).pc",
    "include/@(mpi?(f|o|of|cxx|_proto).h|?(p)mpi?(_*).mod|empich.h)",
    "include/empich/*.h",
};

/* The rest of an environment's MPICH. What has no counterpart gets a link too, so that its package
 * manager has something to remove, which tells --undo that the saved file is out of date. */
static const struct {
    const char *pattern;
    const char *target;
} displaced[] = {
    {"lib/lib@(mpi?(ch).so.12.*|mpl.so|opa.so)", OURS("lib/libmpi.so.12")},
    {"lib/lib@(mpi?(ch)fort.so.12.*|fmpich.so|mpichf90.so)", OURS("lib/libmpifort.so.12")},
    {"lib/libmpi?(ch)cxx.so.12.*", OURS("lib/libmpicxx.so.12")},
    {"lib/libmpi@(_abi.*|?(ch)?(fort|cxx).a)", WITHDRAWN},
    {"bin/@(mpiexec.gforker|hydra_nameserver|hydra_persist|mpi*_abi)", WITHDRAWN},
};

json_object *em_plan_matches(const char *root, const char *pattern)
{
    json_object *matches = json_object_new_array();
    char folder[PATH_MAX];
    const char *last = strrchr(pattern, '/');
    snprintf(folder, sizeof folder, "%.*s", (int)(last - pattern), pattern);
    struct dirent **entries = NULL;
    int count = scandir(em_path_join(root, folder).text, &entries, NULL, alphasort);
    for (int i = 0; i < count; i++) {
        if (fnmatch(last + 1, entries[i]->d_name, FNM_EXTMATCH | FNM_PERIOD) == 0)
            json_object_array_add(matches, em_result_string("%s/%s", folder, entries[i]->d_name));
        free(entries[i]);
    }
    free((void *)entries);
    return matches;
}

/* A folder stays where it is. */
static void add(json_object *plan, const char *path, const char *target)
{
    if (!em_path_is_folder(path))
        em_result_add(plan, path, json_object_new_string(target));
}

/* With no `target`, each match leads to the installation's file of its name. */
static void add_matches(json_object *plan, const char *root, const char *pattern,
                        const char *target)
{
    json_object *matches = em_plan_matches(root, pattern);
    for (size_t i = 0; i < json_object_array_length(matches); i++) {
        const char *path = em_result_text_at(matches, i);
        em_path namesake = em_path_join(EM_INSTALLATION_LINK, path);
        add(plan, path, target ? target : namesake.text);
    }
    json_object_put(matches);
}

/* No package owns these paths, so they outlast an update. */
static void add_guards(json_object *plan, const em_environment *environment)
{
    json_object *pythons = em_plan_matches(".", "lib/@(python|pypy)3*");
    for (size_t i = 0; i < json_object_array_length(pythons); i++) {
        const char *python = em_result_text_at(pythons, i);
        em_path packages = em_path_join(python, "site-packages");
        if (em_path_is_folder(python) && em_path_is_folder(packages.text))
            add(plan, em_path_join(packages.text, "empich.pth").text, EM_GUARDS "/empich.pth");
    }
    json_object_put(pythons);

    /* The loader looks in these before lib itself: in tls up to glibc 2.36, and in the other from
     * 2.33 on. EM_STATE has links to our libraries, and their $ORIGIN/../lib is still lib. */
    add(plan, "lib/tls", EM_STATE);
#ifdef __x86_64__
    add(plan, "lib/glibc-hwcaps/x86-64-v2", EM_STATE);
#endif
    if (environment->is_conda) {
        add(plan, "etc/mpiexec.hydra.conf", EM_GUARDS "/mpiexec.hydra.conf");
        add(plan, "etc/conda/activate.d/empich.sh", EM_GUARDS "/activate.sh");
    }
}

json_object *em_plan_links(const em_environment *environment, const char *installation,
                           bool was_interrupted)
{
    json_object *plan = json_object_new_object();
    add_guards(plan, environment);
    for (size_t i = 0; i < sizeof lent / sizeof *lent; i++)
        add_matches(plan, installation, lent[i], NULL);
    for (size_t i = 0; i < sizeof displaced / sizeof *displaced; i++) {
        add_matches(plan, ".", displaced[i].pattern, displaced[i].target);
        if (was_interrupted) /* perhaps between saving a file and making its link */
            add_matches(plan, EM_SAVED, displaced[i].pattern, displaced[i].target);
    }
    return plan;
}
