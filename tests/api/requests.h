/* Tables of JSON requests and their answers. A ' in any text stands for ". */
#pragma once

#include "tests/api/service.h"
#include "tests/support/tensors.h"

typedef struct {
    const char *body;
    const char *words;   /* in the reply, or in a refusal's detail */
    const char *code;    /* of the refusal, or nullptr for a 200 */
    const char *pointer; /* of the refusal, or nullptr for none */
} test_case;

/* `target` is an op or "graph", then perhaps "/plan", then perhaps "?" and a query. */
test_reply test_post(const char *target, const char *body);

/* Each case's body takes the place of the %s in `frame`; if there is none, it ends `target`. */
void expect_cases(const char *target, const char *frame, const test_case *cases, int count);

#define EXPECT_CASES(target, frame, ...)                          \
    expect_cases(target, frame, (const test_case[]){__VA_ARGS__}, \
                 sizeof((const test_case[]){__VA_ARGS__}) / sizeof(test_case))

/* `open`, then `item` `count` times with commas between, then `close`. In `item`, a first %d is
 * the index and a second one the next. */
char *test_repeat(const char *open, const char *item, int count, const char *close);
