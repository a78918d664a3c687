#include "api/problem.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "ops/core/tensor.h"

const api_problem_type api_problem_types[API_PROBLEM_COUNT] = {
#define PROBLEM(name, code, status, title) {code, status, title},
#include "api/problems.def"
#undef PROBLEM
};

bool api_fail(api_problem *problem, api_problem_kind kind, const char *pointer, const char *format,
              ...)
{
    /* The arguments may be the texts of the problem that this one replaces. */
    api_problem next = {kind};
    snprintf(next.pointer, sizeof next.pointer, "%s", pointer ? pointer : "");
    va_list values;
    va_start(values, format);
    vsnprintf(next.detail, sizeof next.detail, format, values);
    va_end(values);
    *problem = next;
    return false;
}

bool api_fail_with(api_problem *problem, const ops_error *error, const char *pointer)
{
    static const api_problem_kind kinds[] = {
        [OPS_OK] = API_UNAVAILABLE,
        [OPS_MISSING_ARGUMENT] = API_MISSING_ARGUMENT,
        [OPS_INVALID_ARGUMENT] = API_INVALID_ARGUMENT,
        [OPS_INVALID_DTYPE] = API_INVALID_DTYPE,
        [OPS_INVALID_SHAPE] = API_INVALID_SHAPE,
        [OPS_INDEX_OUT_OF_RANGE] = API_INDEX_OUT_OF_RANGE,
        [OPS_VALUE_OUT_OF_RANGE] = API_INVALID_VALUE,
        [OPS_OUT_MISMATCH] = API_OUT_MISMATCH,
        [OPS_TOO_LARGE] = API_TOO_LARGE,
        [OPS_NO_MEMORY] = API_BUSY,
        [OPS_DEADLINE] = API_TIMEOUT,
        [OPS_UNAVAILABLE] = API_UNAVAILABLE,
    };
    return api_fail(problem, kinds[error->status], pointer, "%s", error->detail);
}

api_pointer api_pointer_to(const char *parent, const char *key)
{
    api_pointer pointer;
    char *last = pointer.text + sizeof pointer.text - 1;
    char *at = mempcpy(pointer.text, parent, strnlen(parent, sizeof pointer.text - 2));
    *at++ = '/';
    for (; *key && at + 1 < last; key++) {
        bool special = *key == '~' || *key == '/';
        *at++ = special ? '~' : *key;
        if (special)
            *at++ = *key == '~' ? '0' : '1';
    }
    *at = '\0';
    return pointer;
}

api_pointer api_pointer_to_index(const char *parent, int64_t index)
{
    char digits[24];
    snprintf(digits, sizeof digits, "%" PRId64, index);
    return api_pointer_to(parent, digits);
}

enum { LONGEST_WORD = 64 };

static bool alike(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Insertions, deletions, changes and swaps of neighbours; letter case is free. */
static int edit_distance(const char *a, int a_length, const char *b, int b_length)
{
    uint8_t costs[LONGEST_WORD + 1][LONGEST_WORD + 1];
    for (int i = 0; i <= a_length; i++) {
        for (int j = 0; j <= b_length; j++) {
            int64_t cost = i + j;
            if (i && j)
                cost = ops_min(ops_min(costs[i - 1][j], costs[i][j - 1]) + 1,
                               costs[i - 1][j - 1] + !alike(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && alike(a[i - 1], b[j - 2]) && alike(a[i - 2], b[j - 1]))
                cost = ops_min(cost, costs[i - 2][j - 2] + 1);
            costs[i][j] = (uint8_t)cost;
        }
    }
    return costs[a_length][b_length];
}

void api_hint_offer(api_hint *hint, const char *candidate)
{
    int length = (int)strnlen(hint->word, LONGEST_WORD + 1);
    int candidate_length = (int)strnlen(candidate, LONGEST_WORD + 1);
    if (length > LONGEST_WORD || candidate_length > LONGEST_WORD)
        return;
    int distance = edit_distance(hint->word, length, candidate, candidate_length);
    bool shortened = length >= 4 && strncmp(hint->word, candidate, (size_t)length) == 0;
    bool close = shortened || distance <= (ops_max(length, candidate_length) + 1) / 3;
    if (close && (!hint->best || distance < hint->distance)) {
        hint->best = candidate;
        hint->distance = distance;
    }
}

api_pointer api_hint_text(const api_hint *hint)
{
    api_pointer text = {""};
    if (hint->best)
        snprintf(text.text, sizeof text.text, "; did you mean \"%s\"?", hint->best);
    return text;
}
