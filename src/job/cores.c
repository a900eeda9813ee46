#include "job/cores.h"

#include <fcntl.h>
#include <hwloc.h>
#include <math.h>

#include "base/clock.h"
#include "base/workers.h"
#include "job/wait.h"

/* Beyond this, memory and the one thread that feeds the wire are the limit. */
#define AUTOMATIC_THREADS_MAX 8
#define LOAD_SAMPLE_SECONDS 0.02

/* Returns the number after `skipped` blanks in the file, or 0. */
static double read_number(const char *path, int skipped)
{
    char text[128] = "";
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return 0;
    const char *at = read(fd, text, sizeof text - 1) > 0 ? text : NULL;
    close(fd);
    for (; at && skipped > 0; skipped--)
        at = strchr(at + 1, ' ');
    return at ? strtod(at, NULL) : 0;
}

static double lower_quota(double cores, double quota, double period)
{
    return quota > 0 && period > 0 ? fmin(cores, quota / period) : cores;
}

/* The lowest CPU quota, in cores, from this process's cgroup up. hwloc sees only cpusets. */
static double quota_cores(void)
{
    double cores = lower_quota(INFINITY, read_number("/sys/fs/cgroup/cpu/cpu.cfs_quota_us", 0),
                               read_number("/sys/fs/cgroup/cpu/cpu.cfs_period_us", 0));
    FILE *groups = fopen("/proc/self/cgroup", "re");
    if (!groups)
        return cores;
    char line[PATH_MAX], path[PATH_MAX + 32];
    while (fgets(line, sizeof line, groups)) {
        if (strncmp(line, "0::/", 4) != 0)
            continue;
        for (char *end = strchr(line, '\n'); end; end = strrchr(line, '/')) {
            *end = '\0';
            snprintf(path, sizeof path, "/sys/fs/cgroup%s/cpu.max", line + 3);
            cores = lower_quota(cores, read_number(path, 0), read_number(path, 1));
        }
    }
    fclose(groups);
    return cores;
}

/* Whole cores, since two threads of one core share its AES unit. */
static void count_cores(int *allowed, int *bound)
{
    hwloc_topology_t topology;
    *allowed = *bound = 1;
    if (hwloc_topology_init(&topology) != 0)
        return;
    hwloc_topology_set_all_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_NONE);
    hwloc_topology_set_type_filter(topology, HWLOC_OBJ_CORE, HWLOC_TYPE_FILTER_KEEP_ALL);
    hwloc_bitmap_t binding = hwloc_bitmap_alloc();
    if (hwloc_topology_load(topology) == 0 &&
        hwloc_get_cpubind(topology, binding, HWLOC_CPUBIND_THREAD) == 0) {
        *allowed = hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_CORE);
        *bound = 0;
        for (hwloc_obj_t core = NULL; (core = hwloc_get_next_obj_covering_cpuset_by_type(
                                           topology, binding, HWLOC_OBJ_CORE, core));)
            ++*bound;
    }
    hwloc_bitmap_free(binding);
    hwloc_topology_destroy(topology);
}

int em_share_of_cores(void)
{
    static int share;
    if (share == 0) {
        int allowed, bound;
        count_cores(&allowed, &bound);
        double cores = fmin(bound, fmin(allowed, quota_cores()) / MPIR_Process.local_size);
        share = (int)fmax(1, fmin(cores, AUTOMATIC_THREADS_MAX));
    }
    return share;
}

/* The kernel's count of runnable tasks sees the program's own threads and other jobs too. */
static int idle_processors(void)
{
    int runnable = (int)read_number("/proc/loadavg", 3) - em_workers_awake();
    return runnable > 0 ? (int)sysconf(_SC_NPROCESSORS_ONLN) - runnable : 0;
}

int em_threads_now(void)
{
    static int threads = 1, last_idle;
    static double next_sample;
    if (MPIR_CVAR_ENCRYPT_THREADS > 0)
        return MPIR_CVAR_ENCRYPT_THREADS;
    double now = em_now_coarse();
    if (now >= next_sample) {
        next_sample = now + LOAD_SAMPLE_SECONDS;
        int idle = idle_processors();
        int spare = MPL_MIN(idle, last_idle) / MPIR_Process.local_size;
        last_idle = idle;
        threads = spare > 0 ? MPL_MIN(em_share_of_cores(), 1 + spare) : 1;
    }
    return em_is_crowded() ? 1 : threads;
}
