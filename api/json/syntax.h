/* Saying what is wrong with text that is not JSON. */
#pragma once

#include "api/json/envelope.h"

typedef struct {
    const char *what; /* "the body" */
    const char *begin, *end;
} api_json_text;

/* Gives the line and column of `at`, what was `expected` there, and the likely cause. */
[[gnu::cold]] bool api_fail_syntax(const api_json_text *text, const char *at, const char *expected,
                                   api_problem *problem);
