/* Why a request was refused (RFC 9457). */
#pragma once

#include "ops/opserve.h"

typedef enum {
#define PROBLEM(name, code, status, title) API_##name,
#include "api/problems.def"
#undef PROBLEM
    API_PROBLEM_COUNT,
} api_problem_kind;

typedef struct {
    const char *code;
    int status;
    const char *title;
} api_problem_type;

extern const api_problem_type api_problem_types[API_PROBLEM_COUNT];

/* Both texts may quote the request: they are made valid UTF-8 and escaped when written. */
typedef struct {
    api_problem_kind kind;
    char pointer[256]; /* empty if no one place is at fault */
    char detail[1024];
} api_problem;

/* Fills `problem` and returns false. `pointer` may be nullptr. */
[[gnu::cold, gnu::format(printf, 4, 5)]] bool
api_fail(api_problem *problem, api_problem_kind kind, const char *pointer, const char *format, ...);

/* The same for a kernel's or an arena's error. */
[[gnu::cold]] bool api_fail_with(api_problem *problem, const ops_error *error, const char *pointer);

/* A JSON Pointer, returned by value: use `.text` within the same expression. */
typedef struct {
    char text[256];
} api_pointer;

api_pointer api_pointer_to(const char *parent, const char *key);
api_pointer api_pointer_to_index(const char *parent, int64_t index);

/* Finds the likeliest meaning of a misspelt word: start with `{.word = ...}`, offer each
 * candidate, and append `api_hint_text(&hint).text` to the detail. */
typedef struct {
    const char *word;
    const char *best;
    int distance;
} api_hint;

void api_hint_offer(api_hint *hint, const char *candidate);
api_pointer api_hint_text(const api_hint *hint); /* `; did you mean "gather"?`, or empty */
