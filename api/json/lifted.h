/* An array of tensor data that parsing leaves as text. */
#pragma once

#include "api/json/envelope.h"
#include "ops/core/isa.h"

/* Only its brackets and strings have been looked at. */
typedef struct {
    const char *begin, *end;
    /* As the first array at each depth shows it. Past OPS_MAX_RANK there is no `shape`. */
    int rank;
    int64_t shape[OPS_MAX_RANK];
    int64_t count; /* no reader finds more elements than this; if it is not ragged, this many */
    /* For messages: the whole text. */
    const char *origin, *what;
} api_lifted;

/* The type of a node whose `valuestring` points to an api_lifted. */
enum { API_JSON_LIFTED = 1 << 12 };

static inline const api_lifted *api_json_lifted(const cJSON *node)
{
    return node && node->type == API_JSON_LIFTED ? (const void *)node->valuestring : nullptr;
}

/* Fails with the array's first syntax error, if it has one. */
bool api_check_lifted_syntax(const api_lifted *array, api_problem *problem);

typedef struct {
    /* Sets `end`, `rank`, `shape` and `count` from `begin`. False if it does not close before
     * `limit`. */
    bool (*outline)(api_lifted *array, const char *limit);
} api_lifting_loops;

OPS_DECLARE_LOOPS(api_lifting_loops, api_lifting);
