/* Reading graphs: names, literals, expressions and limits. */
#include <stdio.h>
#include <string.h>

#include "api/bind/bind.h"
#include "api/json/envelope.h"
#include "tests/api/requests.h"

#define ONE_NODE "{'inputs': {'x': [1.5, 2.5], 'at': [1.0]}, 'nodes': [%s], 'outputs': ['y']}"
#define OTHER                                                                                   \
    "{'inputs': {'x': [1]}, 'outputs': ['y'], 'nodes': [{'op': 'where', 'outputs': {'output': " \
    "'y'}, "                                                                                    \
    "'inputs': {'condition': false, 'input': 'x', 'other': %s}}]}"

TEST(nodes)
{
    EXPECT_CASES(
        "graph", ONE_NODE,
        {"{'op': 'gather', 'inputs': {'input': 'x', 'index': 'at'}, 'params': {'dim': 0}, "
         "'outputs': {'output': 'y'}}",
         "'y':{'dtype':'float32','shape':[1],'data':[2.5]}"},
        {"{'op': 'cat', 'inputs': {'tensors.0': 'x', 'tensors.1': 'x'}, 'outputs': {'output': "
         "'y'}}",
         "[1.5,2.5,1.5,2.5]"},
        {"3", "node 0: it is 3", "invalid_graph", "/nodes/0"},
        {"{'op': 'gathr', 'outputs': {}}", "did you mean 'gather'?", "invalid_graph",
         "/nodes/0/op"},
        {"{'op': 'neg', 'input': {}}", "did you mean 'inputs'?", "unknown_key", "/nodes/0/input"},
        {"{'op': 'neg', 'outputs': ['y']}", "{'output': 'y'}", "invalid_graph", "/nodes/0/outputs"},
        {"{'op': 'neg', 'outputs': {'out': 'y'}}", "not one of output", "unknown_key",
         "/nodes/0/outputs/out"},
        {"{'op': 'neg', 'outputs': {'output': 'x'}}", "'x' is taken", "invalid_graph",
         "/nodes/0/outputs"},
        {"{'op': 'neg', 'inputs': {'input': 'att'}, 'outputs': {'output': 'y'}}",
         "did you mean 'at'?", "invalid_graph", "/nodes/0/inputs/input"},
        {"{'op': 'neg', 'inputs': {'input': 'y'}, 'outputs': {'output': 'y'}}",
         "only earlier outputs", "invalid_graph", "/nodes/0/inputs/input"},
        {"{'op': 'neg', 'inputs': {'input': [1]}, 'outputs': {'output': 'y'}}",
         "a name or a scalar", "invalid_graph", "/nodes/0/inputs/input"},
        {"{'op': 'neg', 'outputs': {'output': 'y'}}", "needs the input", "missing_argument",
         "/nodes/0/inputs/input"},
        {"{'op': 'gather', 'params': {'dim': 0.5}, 'outputs': {'output': 'y'}}",
         "node 0: dim is 0.5", "invalid_argument", "/nodes/0/params/dim"});
}

TEST(the_graph_as_a_whole)
{
    EXPECT_CASES(
        "graph", "{'inputs': {'x': [1], 'a\\'b': 2}, %s}",
        {"'nodes': [], 'outputs': ['a\\'b', 'x']", "'outputs':{'a\\'b':{"},
        {"'outputs': ['x']", "nodes is nothing", "invalid_graph", "/nodes"},
        {"'nodes': []", "at least one name", "invalid_graph", "/outputs"},
        {"'nodes': [], 'outputs': ['y']", "is named 'y'", "invalid_graph", "/outputs/0"},
        {"'nodes': [], 'outputs': ['e\\u0301']", "Unicode form", "invalid_graph", "/outputs/0"},
        {"'nodes': [], 'outputs': ['x', 'x']", "not yet listed", "invalid_graph", "/outputs/1"},
        {"'nodes': [], 'params': {}", "'params' is not one of", "unknown_key", "/params"},
        {test_repeat("'nodes': [", "{}", API_MAX_NODES + 1, "]"), "the limit is 32768",
         "body_too_large", "/nodes"});
    EXPECT_CASES("graph?dim=0", "%s", {"{}", "which is no option", "unknown_key"});
}

TEST(literals_and_expressions)
{
    const char *other = "/nodes/0/inputs/other";
    EXPECT_CASES(
        "graph", OTHER, {"9007199254740993", "[9007199254740993]"},
        {"'-Infinity'", "['-Infinity']"},
        {"{'mul': [{'sub': [1, 4]}, {'max': [2, {'min': [5, 7]}]}]}", "[-15]"},
        {"{'floordiv': [-7, 2]}", "[-4]"}, {"{'mod': [-7, 2]}", "[1]"},
        {"{'mod': [7, -2]}", "[-1]"},
        {"{'mod': [1, 0]}", "mod of 1 and 0", "invalid_argument", other},
        {"{'floordiv': [-9223372036854775808, -1]}", "no int64", "invalid_argument", other},
        {"{'add': [9223372036854775807, 1]}", "no int64", "invalid_argument", other},
        {"{'add': [1]}", "two expressions", "invalid_graph", other},
        {"{'add': [1, 0.5]}", "this is 0.5", "invalid_graph", other},
        {"{'dim': 'batch'}", "no such name", "invalid_graph", other},
        {"{'pow': [1, 2]}", "'pow' is not one of", "unknown_key", "/nodes/0/inputs/other/pow"});
}

TEST(dimensions_take_the_sizes_that_are_given)
{
    static const char text[] =
        "{\"outputs\": [\"y\"], \"nodes\": [{\"op\": \"max_pool1d\", \"outputs\": {\"output\": "
        "\"y\"},"
        "\"params\": {\"kernel_size\": [{\"mul\": [{\"dim\": \"b\"}, 3]}]}}]}";
    ops_arena arena = {.memory = &ops_heap};
    api_problem problem;
    api_graph_source source = {
        api_json_parse(&(api_json_source){{text, strlen(text)}}, &arena, &problem),
        .dims = (api_dim[]){{"a", 2}, {"b", 5}}, .dim_count = 2};
    ops_graph graph;
    ck_assert(api_read_graph(&source, &graph, &arena, &problem));
    ck_assert_int_eq(graph.nodes[0].args[1].ints.at[0], 15);
    ops_arena_clear(&arena);
}

TEST(rounding_is_followed_through_nodes)
{
    EXPECT_CASES(
        "graph",
        "{'inputs': {'x': %s, 'wide': {'dtype': 'float64', 'data': [1]}}, 'outputs': ['z'], "
        "'nodes': ["
        "{'op': 'neg', 'inputs': {'input': 'x'}, 'outputs': {'output': 'y'}},"
        "{'op': 'add', 'inputs': {'input': 'y', 'other': 'wide'}, 'outputs': {'output': 'z'}}]}",
        {"[0.25]", "[0.75]"}, {"[0.1]", "before add promotes", "dtype_needed", "/inputs/x"});
}

TEST(one_use_does_not_choose_the_dtype_of_another)
{
    EXPECT_CASES("graph",
                 "{'inputs': {'a': [2, 0]}, 'nodes': [{'op': 'where', 'outputs': {'output': 'c'},"
                 "'inputs': {'condition': 'a', 'input': 1, 'other': 5}}%s}",
                 {"], 'outputs': ['c']", "[1,5]"},
                 {"], 'outputs': ['c', 'a']", "inferred to be int64", "dtype_needed", "/inputs/a"},
                 {", {'op': 'mul', 'inputs': {'input': 'a', 'other': 200}, 'outputs': {'output': "
                  "'d'}}], 'outputs': ['d']",
                  "state a dtype", "dtype_needed", "/inputs/a"});
}

TEST(a_long_chain)
{
    const char *body = test_repeat(
        "{'inputs': {'x0': [0]}, 'outputs': ['x10000'], 'nodes': [",
        "{'op':'add','inputs':{'input':'x%d','other':1},'outputs':{'output':'x%d'}}", 10000, "]}");
    EXPECT_CASES("graph", "%s", {body, "'data':[10000]"});
}
