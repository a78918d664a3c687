#include "server/machine.h"

#include <limits.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

/* The `index`th number in a file; 0 if it is missing, "max" or -1, which all mean no limit. */
static int64_t read_limit(const char *group, const char *name, int index)
{
    char path[PATH_MAX + 32], line[64];
    snprintf(path, sizeof path, "%s/%s", group, name);
    FILE *file = fopen(path, "re");
    if (!file)
        return 0;
    int64_t limit = 0;
    char *next = fgets(line, sizeof line, file);
    for (int i = 0; next && i <= index; i++)
        limit = strtoll(next, &next, 10);
    fclose(file);
    return limit > 0 ? limit : 0;
}

static void limit_cpus(server_machine *machine, int64_t quota, int64_t period)
{
    if (quota && period && (quota + period - 1) / period < machine->cpus)
        machine->cpus = (int)((quota + period - 1) / period);
}

static void limit_memory(server_machine *machine, int64_t bytes)
{
    if (bytes && (size_t)bytes < machine->memory)
        machine->memory = (size_t)bytes;
}

static void apply_group(server_machine *machine, const char *group)
{
    limit_cpus(machine, read_limit(group, "cpu.max", 0), read_limit(group, "cpu.max", 1));
    limit_memory(machine, read_limit(group, "memory.max", 0));
    /* The same under version 1. */
    limit_cpus(machine, read_limit(group, "cpu.cfs_quota_us", 0),
               read_limit(group, "cpu.cfs_period_us", 0));
    limit_memory(machine, read_limit(group, "memory.limit_in_bytes", 0));
}

/* `line` is "id:controllers:path". */
static void apply_hierarchy(server_machine *machine, char *line, const char *root)
{
    strsep(&line, ":");
    const char *controllers = strsep(&line, ":");
    const char *path = strsep(&line, "\n");
    if (!path || (*controllers && !strstr(controllers, "cpu") && !strstr(controllers, "memory")))
        return;
    char group[PATH_MAX];
    snprintf(group, sizeof group, "%s/%s%s", root, controllers, path);
    while (strlen(group) > strlen(root)) {
        apply_group(machine, group);
        *strrchr(group, '/') = '\0';
    }
}

void server_apply_cgroups(server_machine *machine, const char *membership, const char *root)
{
    FILE *file = fopen(membership, "re");
    if (!file)
        return;
    char line[PATH_MAX];
    while (fgets(line, sizeof line, file))
        apply_hierarchy(machine, line, root);
    fclose(file);
}

server_machine server_measure_machine(void)
{
    cpu_set_t cpus;
    server_machine machine = {
        .cpus = sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) : CPU_SETSIZE,
        .memory = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)getpagesize(),
    };
    server_apply_cgroups(&machine, "/proc/self/cgroup", "/sys/fs/cgroup");
    return machine;
}

long server_raise_file_limit(void)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
    return sysconf(_SC_OPEN_MAX);
}
