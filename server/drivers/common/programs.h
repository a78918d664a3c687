/* Jobs as read from messages, and the cache of those that were compiled. */
#pragma once

#include "api/backends/message.h"
#include "server/drivers/common/driver.h"

enum { DRIVER_MAX_PROGRAMS = 64, DRIVER_MAX_CACHE_BYTES = 256 << 20 };

typedef struct driver_entry {
    struct driver_entry *next;
    ops_arena arena;
    size_t size; /* of the text, the constants and the artifact */
    api_bytes text;
    driver_job job;
    driver_program program;
    bool is_compiled;
    driver_error refusal; /* if it is not: a compiler is as slow to refuse as to succeed */
} driver_entry;

/* Tool versions need no place in the cache's key: they are fixed for the life of the process. */
typedef struct {
    const driver *callbacks;
    const driver_backend *backends;
    int backend_count;
    driver_entry *entries; /* the most recently used first */
} driver_state;

/* The message's program and constants, copied and checked. nullptr on failure. */
driver_entry *driver_read_entry(const driver_state *state, const api_message *message,
                                driver_error *error);
void driver_free_entry(const driver_state *state, driver_entry *entry);

/* The cached entry with the message's program and constants, or nullptr. */
driver_entry *driver_find_entry(driver_state *state, const api_message *message);

/* Adds an entry to the cache, and drops the oldest others while it is past a limit. */
void driver_keep_entry(driver_state *state, driver_entry *entry);
