#include "tests/api/requests.h"

#include <stdio.h>
#include <string.h>

static char *with_double_quotes(const char *text)
{
    char *copy = memcpy(test_alloc(strlen(text) + 1), text, strlen(text) + 1);
    for (char *at = copy; (at = strchr(at, '\''));)
        *at = '"';
    return copy;
}

test_reply test_post(const char *target, const char *body)
{
    char *query = with_double_quotes(target), *action = strsep(&query, "?");
    char *name = strsep(&action, "/");
    api_endpoint *const endpoints[2][2] = {{api_run_op, api_plan_op},
                                           {api_run_graph, api_plan_graph}};
    return test_serve(&(test_request){endpoints[strcmp(name, "graph") == 0][action != nullptr],
                                      name,
                                      query,
                                      {with_double_quotes(body), strlen(body)},
                                      .fill = 0xA5});
}

void expect_cases(const char *target, const char *frame, const test_case *cases, int count)
{
    for (const test_case *want = cases; want < cases + count; want++) {
        char *body = test_alloc(strlen(frame) + strlen(want->body));
        char *full_target = test_alloc(strlen(target) + strlen(want->body) + 1);
        bool is_framed = strstr(frame, "%s");
        sprintf(full_target, "%s%s", target, is_framed ? "" : want->body);
        if (is_framed)
            sprintf(body, frame, want->body);
        test_reply reply = test_post(full_target, is_framed ? body : frame);

        const api_problem *problem = &reply.problem;
        bool is_right = !want->code
                            ? reply.status == 200
                            : reply.status != 200 &&
                                  !strcmp(api_problem_types[problem->kind].code, want->code) &&
                                  !strcmp(problem->pointer, want->pointer ? want->pointer : "");
        const char *text = want->code ? problem->detail : reply.body.data;
        EXPECT(is_right && strstr(text, with_double_quotes(want->words)), "%s %.300s gives %.600s",
               target, want->body, reply.body.data);
    }
}

char *test_repeat(const char *open, const char *item, int count, const char *close)
{
    char *text = test_alloc(strlen(open) + (strlen(item) + 24) * (size_t)count + strlen(close) + 1);
    char *at = stpcpy(text, open);
    for (int i = 0; i < count; i++) {
        at = stpcpy(at, i ? "," : "");
        at += sprintf(at, item, i, i + 1);
    }
    memcpy(at, close, strlen(close) + 1);
    return text;
}
