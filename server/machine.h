/* What this process may use, given its affinity, cgroup and resource limits. */
#pragma once

#include <stddef.h>

typedef struct {
    int cpus;
    size_t memory;
} server_machine;

server_machine server_measure_machine(void);

/* Lowers `machine` to the limits of the groups that `membership` (as /proc/self/cgroup) lists and
 * of their ancestors, in the tree at `root` (as /sys/fs/cgroup). */
void server_apply_cgroups(server_machine *machine, const char *membership, const char *root);

/* Raises the open-file limit as far as is allowed, and returns it. */
long server_raise_file_limit(void);
