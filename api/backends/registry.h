/* The backends that drivers have described, and lists of their names. */
#pragma once

#include <stdatomic.h>

#include "api/backends/channel.h"

#define API_CPU "cpu"

typedef struct {
    const char *name, *device;
    const char *missing; /* why it cannot run, or nullptr */
    bool emulated;
    const cJSON *variants, *memory_modes, *tools; /* each may be nullptr */
    api_channel *channel;
} api_backend;

typedef struct {
    api_channel *channel;
    ops_arena arena;
    const api_backend *backends;
    int backend_count;
    atomic_bool is_described; /* publishes the three above */
} api_driver;

typedef struct api_backends {
    const char *defaults;
    int driver_count;
    api_driver drivers[];
} api_backends;

/* Before listing every backend: gives drivers that were just started a moment. Takes nullptr. */
void api_settle_drivers(const api_backends *registry);

/* Visits the described backends: start with `{.registry = ...}`, which may be nullptr. */
typedef struct {
    const api_backends *registry;
    int driver, next;
} api_backend_cursor;

const api_backend *api_next_backend(api_backend_cursor *cursor);

enum { API_MAX_WORD = 38 }; /* the length of a backend's name, a variant or a memory mode */

/* NAME or NAME-VARIANT. A longer one is cut short, yet left too long to be any backend's. */
typedef struct {
    char text[2 * API_MAX_WORD + 4];
} api_backend_name;

/* Takes the next name off `*list`, which is nullptr after the last. */
api_backend_name api_next_name(const char **list);

/* The entry of a JSON array that is `word` in any letter case, or nullptr. */
const char *api_find_word(const cJSON *words, const char *word);

/* Finds NAME or NAME-VARIANT. `*backend` is nullptr for cpu. */
bool api_find_backend(const api_backends *registry, const char *name, const api_backend **backend,
                      const char **variant, api_problem *problem);
