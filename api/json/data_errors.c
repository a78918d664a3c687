/* Saying what is wrong with a tensor's data. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "api/json/data.h"
#include "api/json/text.h"
#include "api/number/words.h"
#include "ops/core/dtype.h"

/* input[1,0] */
static api_pointer name_at(const char *name, const int64_t *path, int depth)
{
    api_pointer place = api_excerpt(name, strlen(name));
    size_t used = strlen(place.text);
    for (int i = 0; i < depth && used < sizeof place.text; i++)
        used += (size_t)snprintf(place.text + used, sizeof place.text - used, "%c%" PRId64 "%s",
                                 i ? ',' : '[', path[i], i + 1 == depth ? "]" : "");
    return place;
}

/* The text is valid JSON. */
static api_pointer describe_value(const char *at)
{
    if (*at == '[' || *at == '{')
        return *at == '[' ? (api_pointer){"an array"} : (api_pointer){"an object"};
    const char *end = at + 1;
    if (*at == '"') {
        for (; *end != '"'; end++)
            end += *end == '\\';
        end++;
    }
    while (*end != ',' && *end != ']' && !api_is_space(*end))
        end++;
    return api_excerpt(at, (size_t)(end - at));
}

static api_pointer describe_range(ops_dtype dtype)
{
    static const char *const largest[OPS_DTYPE_COUNT] = {
        [OPS_FLOAT16] = "65504",
        [OPS_BFLOAT16] = "3.39e38",
        [OPS_FLOAT32] = "3.4e38",
        [OPS_FLOAT64] = "1.8e308",
    };
    api_pointer range = {"true, false, 0 or 1"};
    if (largest[dtype])
        snprintf(range.text, sizeof range.text, "finite values up to %s", largest[dtype]);
    else if (dtype != OPS_BOOL)
        snprintf(range.text, sizeof range.text, "whole numbers from %" PRId64 " to %" PRIu64,
                 ops_dtype_min(dtype), ops_dtype_max(dtype));
    return range;
}

static const char *rule_for_non_number(char first)
{
    switch (first) {
    case 'n':
        return "data holds only numbers; JavaScript writes NaN and infinities as null, so send "
               "\"NaN\", \"Infinity\" or \"-Infinity\" in quotes";
    case '"':
        return "only integers, \"NaN\", \"Infinity\" and \"-Infinity\" may be in quotes";
    default:
        return "data holds only numbers and booleans";
    }
}

static bool fail_nesting(const api_data_job *job, api_data_outcome outcome, const char *name,
                         const char *pointer, api_problem *problem)
{
    static const int64_t origin[OPS_MAX_RANK];
    api_pointer place = name_at(name, job->path, job->depth);
    api_pointer first = name_at(name, origin, job->depth);
    if (outcome == API_DATA_NOT_ARRAY || outcome == API_DATA_NOT_NUMBER)
        return api_fail(problem, API_INVALID_SHAPE, pointer,
                        "%s is %s, but %s is %s; nested data cannot be ragged", place.text,
                        describe_value(job->at).text, first.text,
                        outcome == API_DATA_NOT_ARRAY ? "an array" : "not");
    int64_t size = job->array->shape[job->depth];
    return api_fail(problem, API_INVALID_SHAPE, pointer,
                    "%s has length %s%" PRId64 ", but %s has length %" PRId64
                    "; nested data cannot be ragged",
                    place.text, outcome == API_DATA_TOO_MANY ? "above " : "",
                    outcome == API_DATA_TOO_MANY ? size : job->path[job->depth], first.text, size);
}

bool api_fail_data(const api_data_job *job, api_data_outcome outcome, const char *name,
                   const char *pointer, bool is_bare, api_problem *problem)
{
    if (outcome == API_DATA_LATE)
        return api_fail(problem, API_TIMEOUT, nullptr,
                        "the deadline passed while data was being read");
    if (!api_check_lifted_syntax(job->array, problem))
        return false;

    int depth = is_bare ? 0 : job->depth;
    api_pointer at;
    snprintf(at.text, sizeof at.text, "%s", pointer);
    for (int i = 0; i < depth; i++)
        at = api_pointer_to_index(at.text, job->path[i]);
    if (outcome < API_DATA_NOT_NUMBER || *job->at == '[')
        return fail_nesting(job, outcome, name, at.text, problem);

    api_pointer place = name_at(name, job->path, depth), value = describe_value(job->at);
    const char *dtype = ops_dtype_name(job->dtype);
    if (outcome == API_DATA_NOT_NUMBER)
        return api_fail(problem, API_INVALID_VALUE, at.text, "%s is %s, but %s", place.text,
                        value.text, rule_for_non_number(*job->at));
    if (outcome == API_DATA_ROUNDS)
        return api_fail(problem, API_DTYPE_NEEDED, at.text,
                        "%s is %s, which the inferred %s would round; state a dtype", place.text,
                        value.text, dtype);
    return api_fail(problem, API_INVALID_VALUE, at.text, "%s is %s, but %s%s holds %s%s",
                    place.text, value.text, job->is_inferred ? "the inferred " : "", dtype,
                    describe_range(job->dtype).text, job->is_inferred ? "; state a dtype" : "");
}
