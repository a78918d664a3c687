/* The forms of a tensor, each sent through a graph that only returns it. */
#include <stdio.h>
#include <string.h>

#include "api/json/tensor.h"
#include "api/number/lists.h"

#include "tests/api/requests.h"

#define ECHO "{'inputs': {'x': %s}, 'nodes': [], 'outputs': ['x']}"

TEST(forms)
{
    EXPECT_CASES(
        "graph", ECHO, {"[[1, 2], [3, 4]]", "{'dtype':'int64','shape':[2,2],'data':[1,2,3,4]}"},
        {"{'data': [[1], [2]], 'shape': [2, 1], 'dtype': 'uint8'}",
         "'uint8','shape':[2,1],'data':[1,2]"},
        {"{'shape': [1, 2], 'data': [1, 2], 'dtype': null}", "'shape':[1,2],'data':[1,2]"},
        {"{'shape': [], 'data': 5}", "'shape':[],'data':[5]"},
        {"{'shape': [], 'data': [5]}", "'shape':[],'data':[5]"},
        {"{'data': 'NaN', 'dtype': 'half'}", "'float16','shape':[],'data':['NaN']"},
        {"2.5", "'float32','shape':[],'data':[2.5]"}, {"true", "'bool','shape':[],'data':[true]"},
        {"[]", "'float32','shape':[0],'data':[]"}, {"[[], [ ]]", "'shape':[2,0],'data':[]"},
        {"{'shape': [2, 0, 3], 'data': [[], []]}", "'shape':[2,0,3],'data':[]"},
        {"{'shape': [0, 4611686018427387904], 'data': []}", "'shape':[0,4611686018427387904]"},
        {"{'shape': [2.0], 'd\\u0061ta': [1, 2]}", "'shape':[2]"},
        {"[[[[[[[[[[[[[[[[7]]]]]]]]]]]]]]]]", "'shape':[1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1]"});
}

TEST(dtype_names)
{
    EXPECT_CASES("graph",
                 "{'inputs': {'x': {'dtype': %s, 'data': [1]}}, 'nodes': [], 'outputs': ['x']}",
                 {"'torch.Float'", "'float32'"}, {"'double'", "'float64'"},
                 {"'TORCH.LONG'", "'int64'"}, {"'int'", "'int32'"}, {"'BF16'", "'bfloat16'"},
                 {"'FP64'", "'float64'"}, {"'BOOL'", "[true]"},
                 {"'flaot32'", "did you mean 'float32'?", "invalid_dtype", "/inputs/x/dtype"},
                 {"32", "dtype is 32", "invalid_dtype", "/inputs/x/dtype"});
}

TEST(inference)
{
    EXPECT_CASES("graph", ECHO, {"[true, 2]", "'int64','shape':[2],'data':[1,2]"},
                 {"[false, 1e2]", "'float32','shape':[2],'data':[0.0,100.0]"},
                 {"[1, NaN, '-Infinity']", "'float32','shape':[3],'data':[1.0,'NaN','-Infinity']"},
                 {"['9007199254740993']", "'int64','shape':[1],'data':[9007199254740993]"},
                 {"[16777216, 18446744073709551616, 0.5]", "[16777216.0,1.8446744e19,0.5]"},
                 {"[16777217.0]", "[16777216.0]"},
                 {"[0.5, 16777217]", "x[1] is 16777217", "dtype_needed", "/inputs/x/1"},
                 {"[0.5, '16777217']", "state a dtype", "dtype_needed", "/inputs/x/1"},
                 {"[0.5, 100000000000000000000]", "state a dtype", "dtype_needed", "/inputs/x/1"},
                 {"[9223372036854775808]", "state a dtype", "invalid_value", "/inputs/x/0"},
                 {"[1e40]", "inferred float32", "invalid_value", "/inputs/x/0"});
}

TEST(an_allowed_dtype_stands_in_if_the_values_fit_it)
{
    EXPECT_CASES(
        "index_select?dim=0", "{'inputs': {'input': [5, 6], 'index': %s}}", {"[1.0, 0e0]", "[6,5]"},
        {"[]", "'data':[]"}, {"{'data': [1.0]}", "[6]"},
        {"[0.5]", "index[0] is 0.5", "invalid_value", "/inputs/index/0"},
        {"[true]", "index is bool", "invalid_dtype", "/inputs/index"},
        {"{'dtype': 'float32', 'data': [1]}", "float32", "invalid_dtype", "/inputs/index"});
    EXPECT_CASES("where", "{'inputs': {'condition': %s, 'input': 5, 'other': 6}}",
                 {"[1, 0]", "[5,6]"}, {"[0.0, 2]", "[6,5]"}, {"1", "'shape':[],'data':[5]"},
                 {"[256]", "condition[0] is 256", "invalid_value", "/inputs/condition/0"});
    EXPECT_CASES("softmax?dim=0", "{'inputs': {'input': %s}}",
                 {"[3, 3]", "'float32','shape':[2],'data':[0.5,0.5]"}, {"[16777217]", "'float64'"});
}

TEST(whole_numbers_may_be_the_floats_of_another_input)
{
    EXPECT_CASES(
        "mm", "{'inputs': {'input': [[1, 2]], 'mat2': %s}}",
        {"[[3], [4]]", "'int64','shape':[1,1],'data':[11]"},
        {"[[0.5], [4]]", "'float32','shape':[1,1],'data':[8.5]"},
        {"{'dtype': 'float64', 'data': [[0.5], [4]]}", "'float64','shape':[1,1],'data':[8.5]"},
        {"{'dtype': 'int8', 'data': [[3], [4]]}", "int64", "invalid_dtype", "/inputs/mat2"});
    EXPECT_CASES("where", "{'inputs': {'condition': [1], 'input': [1], 'other': %s}}",
                 {"{'dtype': 'uint16', 'data': [1]}", "uint16", "invalid_dtype"});
}

TEST(values_that_do_not_fit)
{
    EXPECT_CASES(
        "graph", ECHO,
        {"{'dtype': 'int8', 'data': [[1, 2], [3, 300]]}",
         "x[1,1] is 300, but int8 holds whole numbers from -128 to 127", "invalid_value",
         "/inputs/x/data/1/1"},
        {"{'dtype': 'uint64', 'data': [-1]}", "is -1", "invalid_value", "/inputs/x/data/0"},
        {"{'dtype': 'bool', 'data': [1, 2]}", "is 2", "invalid_value", "/inputs/x/data/1"},
        {"{'dtype': 'int32', 'data': [NaN]}", "is NaN", "invalid_value", "/inputs/x/data/0"},
        {"{'dtype': 'float16', 'data': 65520}", "x is 65520", "invalid_value", "/inputs/x/data"},
        {"[1.5, null]", "JavaScript", "invalid_value", "/inputs/x/1"},
        {"['1.5']", "may be in quotes", "invalid_value", "/inputs/x/0"},
        {"[1, 'a],\\'[']", "is 'a],\\'['", "invalid_value", "/inputs/x/1"},
        {"[{'a': [1, 2]}]", "is an object", "invalid_value", "/inputs/x/0"},
        {"'text'", "x is 'text'", "invalid_value", "/inputs/x"});
}

TEST(wrong_shapes)
{
    EXPECT_CASES(
        "graph", ECHO,
        {"[[1, 2], [3]]", "x[1] has length 1, but x[0] has length 2", "invalid_shape",
         "/inputs/x/1"},
        {"[[1], [2], [3, 4]]", "x[2] has length above 1", "invalid_shape", "/inputs/x/2"},
        {"[[1, 2], [3], [4, 5, 6]]", "x[1] has length 1", "invalid_shape", "/inputs/x/1"},
        {"[[], [1]]", "x[1] has length above 0", "invalid_shape", "/inputs/x/1"},
        {"[[1], []]", "x[1] has length 0", "invalid_shape", "/inputs/x/1"},
        {"[[1], 2]", "x[1] is 2, but x[0] is an array", "invalid_shape", "/inputs/x/1"},
        {"[1, [2]]", "x[1] is an array", "invalid_shape", "/inputs/x/1"},
        {"[[[1], [2]], [[3]]]", "x[1] has length 1", "invalid_shape", "/inputs/x/1"},
        {"{'shape': [2, 3], 'data': [1, 2]}", "length 2, but its shape [2, 3] needs 6",
         "invalid_shape", "/inputs/x/data"},
        {"{'shape': [1, 2], 'data': [[1], [2]]}", "nested as [2, 1]", "invalid_shape",
         "/inputs/x/data"},
        {"{'shape': [], 'data': [[1]]}", "nested as [1, 1]", "invalid_shape", "/inputs/x/data"},
        {"{'shape': [1], 'data': 5}", "must be an array", "invalid_shape", "/inputs/x/data"},
        {"{'shape': [-1], 'data': [5]}", "shape[0] is -1", "invalid_shape", "/inputs/x/shape/0"},
        {"{'shape': 1, 'data': [5]}", "shape is 1", "invalid_shape", "/inputs/x/shape"},
        {"{'shape': [1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1], 'data': [5]}", "rank 17", "invalid_shape",
         "/inputs/x/shape"},
        {"[[[[[[[[[[[[[[[[[7]]]]]]]]]]]]]]]]]", "16", "invalid_shape", "/inputs/x"},
        {"{'shape': [4294967296, 4294967296], 'data': []}", "2^56", "too_large", "/inputs/x/shape"},
        {"{'shape': [1]}", "no 'data'", "invalid_request", "/inputs/x"},
        {"{'dtpye': 'int8', 'data': []}", "did you mean 'dtype'?", "unknown_key",
         "/inputs/x/dtpye"});
}

TEST(a_plan_needs_no_data)
{
    EXPECT_CASES("gather/plan?dim=0", "{'inputs': {'input': %s, 'index': {'shape': [7]}}}",
                 {"{'dtype': 'int8', 'shape': [1000000000000]}", "{'dtype':'int8','shape':[7]}"},
                 {"[1.5]", "{'dtype':'float32','shape':[7]}"},
                 {"{'dtype': 'int8'}", "no 'data'", "invalid_request", "/inputs/input"});
}

static char *add_space(char *at, int style)
{
    static const char *const spaces[] = {"", " ", "\n        ", "\r\n\t", "\r", "   "};
    return stpcpy(at, spaces[style < OPS_LENGTH(spaces) ? style : test_between(0, 5)]);
}

static char *add_nested(char *at, const ops_tensor *tensor, int dim, int64_t *position, int style)
{
    if (dim == tensor->rank)
        return stpcpy(at,
                      api_text_of_element(test_element(tensor, (*position)++), tensor->dtype).text);
    at = add_space(stpcpy(at, "["), style);
    for (int64_t i = 0; i < tensor->shape[dim]; i++) {
        if (i)
            at = add_space(stpcpy(add_space(at, style > 5 ? style : 0), ","), style);
        at = add_nested(at, tensor, dim + 1, position, style);
    }
    return stpcpy(add_space(at, style), "]");
}

TEST(random_tensors_come_back_however_they_are_spaced)
{
    ops_isa best = ops_active_isa;
    for (int round = 0; round < 400; round++) {
        ops_active_isa = (ops_isa)test_between(0, best);
        ops_tensor *tensor = test_random_tensor(test_random_dtype(OPS_ALL_DTYPES),
                                                test_random_shape((int)test_between(1, 4), 600));
        int64_t count = ops_element_count(tensor);
        if (!count)
            continue;
        char *body = test_alloc(256 * (size_t)count + 256),
             *want = test_alloc(32 * (size_t)count + 64);
        char *at =
            body + sprintf(body, "{'nodes': [], 'outputs': ['x'], 'inputs': {'x': {'data': ");
        at = add_nested(at, tensor, 0, &(int64_t){}, round % 7);
        sprintf(at, ", 'dtype': '%s'}}}", ops_dtype_name(tensor->dtype));
        at = api_write_list(stpcpy(want, "["), tensor->shape, OPS_INT64, tensor->rank);
        at = api_write_list(stpcpy(at - 1, "],'data':["), tensor->data, tensor->dtype, count);
        memcpy(at - 1, "]", 2);
        EXPECT_CASES("graph", "%s", {body, want});
    }
}

TEST(a_large_reply_comes_in_pieces_that_waste_little)
{
    enum { ROWS = 300000 };
    const char *body = test_repeat("{'nodes': [], 'outputs': ['x'], 'inputs': {'x': [",
                                   "[%d.5,-%d,0]", ROWS, "]}}");
    const char *want = test_repeat("[", "%d.5,-%d.0,0.0", ROWS, "]}}}");
    test_reply reply = test_post("graph", body);
    ck_assert_ptr_nonnull(strstr(reply.body.data, want));
    ck_assert(reply.piece_count > 1 && reply.piece_count < 20);
    size_t tensors = 2 * sizeof(float) * 3 * ROWS;
    ck_assert_uint_lt(reply.peak_memory, tensors + reply.body.size * 13 / 10);
}

TEST(the_deadline_stops_reading_and_writing)
{
    const char *body = test_repeat("{\"nodes\": [], \"outputs\": [\"x\"], \"inputs\": {\"x\": [",
                                   "[0]", 200000, "]}}");
    test_reply reply =
        test_serve(&(test_request){api_run_graph, .body = {body, strlen(body)}, .deadline = 1});
    ck_assert_int_eq(reply.status, 504);
    ck_assert_ptr_nonnull(strstr(reply.problem.detail, "data was being read"));

    ops_arena arena = {.memory = &ops_heap};
    api_exchange exchange = {.arena = &arena, .deadline = 1};
    api_writer writer = {.exchange = &exchange};
    api_write_data(&writer, test_tensor(OPS_INT8, SHAPE(200000), VALUES(1)));
    ck_assert(!api_writer_finish(&writer, "application/json"));
    ck_assert_int_eq(exchange.problem.kind, API_TIMEOUT);
    ops_arena_clear(&arena);
}
