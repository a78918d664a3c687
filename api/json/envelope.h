/* JSON other than tensor data, as cJSON nodes in an arena.
 *
 * cJSON's own parser takes malformed text and rounds numbers to doubles, so trees come from
 * api_json_parse. In them a number is a cJSON_Raw node with its exact text: use the getters below,
 * never cJSON_IsNumber. A bare NaN, Infinity or -Infinity becomes that word as a string. Nothing
 * is ever passed to cJSON_Delete. */
#pragma once

#include <cjson/cJSON.h>

#include "api/exchange.h"

enum {
    /* Bytes of a request's JSON, tensor data and spacing aside. Each value counts for 8 more. */
    API_MAX_ENVELOPE = 2 << 20,
    API_MAX_JSON_DEPTH = 64,
};

/* Where cJSON_Create* and cJSON_Add* take memory on this thread; nullptr for malloc. Returns the
 * arena that was in use. */
ops_arena *api_json_use_arena(ops_arena *arena);

/* ---- Parsing ---- */

typedef struct {
    api_bytes text;   /* needs no NUL; a byte order mark is skipped */
    const char *what; /* for messages; nullptr for "the body" */
    size_t limit;     /* 0 for API_MAX_ENVELOPE */
    /* Leaves the arrays at inputs.*, inputs.*.data and inputs[].data as text for json/tensor.h.
     * The text must then outlive the tree, with API_BODY_PADDING readable bytes after it. */
    bool lift_data;
} api_json_source;

/* nullptr on bad syntax or UTF-8, a key repeated in any object, or a limit. */
cJSON *api_json_parse(const api_json_source *source, ops_arena *arena, api_problem *problem);

/* ---- Reading. Each takes nullptr for a node. ---- */

/* A member, by its exact name; nullptr if it is absent or null, or `object` is no object. */
const cJSON *api_json_get(const cJSON *object, const char *key);

bool api_json_is_number(const cJSON *node);

/* False unless the node is a number whose value is exactly an int64: 3, 3.0 or 1e2. */
bool api_json_int64(const cJSON *node, int64_t *value);

/* False unless it is a number within float64's range, or "NaN", "Infinity" or "-Infinity". */
bool api_json_double(const cJSON *node, double *value);

/* A Python number: a boolean, an integer (which may be quoted), or else as api_json_double. */
bool api_json_scalar(const cJSON *node, ops_scalar *value);

/* For messages: a number or string as written and cut short, "an array", "nothing" and so on. */
api_pointer api_json_describe(const cJSON *node);

/* Fails unless `object`, which lies at `pointer`, is an object with no key outside `known`, which
 * ends in nullptr. */
bool api_json_check_keys(const cJSON *object, const char *const *known, const char *pointer,
                         api_problem *problem);

/* ---- Writing ---- */

/* Each adds to an object, or with a nullptr `key` to an array, and returns the new node. They
 * return nullptr if memory ran out or `parent` is nullptr, as cJSON_Add*ToObject do. */
cJSON *api_json_add_object(cJSON *parent, const char *key);
cJSON *api_json_add_int64(cJSON *parent, const char *key, int64_t value);
cJSON *api_json_add_double(cJSON *parent, const char *key, double value); /* NaN goes in quotes */
cJSON *api_json_add_ints(cJSON *parent, const char *key, const int64_t *values, int count);
cJSON *api_json_add_text(cJSON *parent, const char *key, const char *text);
/* A size whose bit is set in `unknown_dims` is null. */
cJSON *api_json_add_shape(cJSON *parent, const char *key, const ops_tensor *tensor,
                          uint32_t unknown_dims);

/* Compact, valid UTF-8 with a NUL after it. `data` is nullptr if `node` is nullptr or if the arena
 * has ever failed, so a tree may be built without checking each step. */
api_bytes api_json_print(const cJSON *node, ops_arena *arena);

/* Makes the tree a 200 reply, or reports that memory ran out as api_json_print does. */
bool api_reply_json(api_exchange *exchange, const cJSON *node);

/* Writes `text` as a JSON string and a NUL, mending bad UTF-8, and returns its length. `to` holds
 * 6 bytes for each of `text`, and 3 more. */
size_t api_json_quote(char *to, const char *text);

/* Writes at most 20 digits and a sign, with no NUL, and returns their end. */
char *api_format_int64(char *to, int64_t value);

/* Replaces each byte that is no part of valid UTF-8 with '?'. */
void api_mend_utf8(char *text);
