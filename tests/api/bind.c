/* Arguments by name: params of each kind, the query, lists, `out`, and precision. */
#include "api/bind/args.h"

#include <math.h>

#include "tests/api/requests.h"

#define POOL "{'inputs': {'input': [[1, 2, 3, 4, 5]]}, 'params': {%s}}"
#define BARE_POOL "{'inputs': {'input': [[1, 2, 3, 4, 5]]}}"

TEST(params_in_the_body)
{
    EXPECT_CASES(
        "max_pool1d", POOL, {"'kernel_size': 2", "[2,4]"},
        {"'kernel_size': [2], 'stride': null, 'ceil_mode': true", "[2,4,5]"},
        {"'kernel_size': 2.0, 'stride': 9223372036854775807", "'data':[2]"},
        {"'kernel_size': 2, 'stride': '9223372036854775807'", "'data':[2]"},
        {"'kernel_size': '2'", "not a string", "invalid_argument", "/params/kernel_size"},
        {"'kernel_size': [2.5]", "kernel_size[0] is 2.5", "invalid_argument",
         "/params/kernel_size/0"},
        {"'kernel_size': 9223372036854775808", "within int64", "invalid_argument",
         "/params/kernel_size"},
        {"'kernel_size': true", "is true", "invalid_argument", "/params/kernel_size"},
        {"'kernel_size': {'add': [1, 1]}", "is an object", "invalid_argument",
         "/params/kernel_size"},
        {"'kernel_size': 2, 'ceil_mode': 'yes'", "true or false", "invalid_argument",
         "/params/ceil_mode"},
        {"'kernel_size': null", "needs the param", "missing_argument", "/params/kernel_size"},
        {"'kernelsize': 2", "did you mean 'kernel_size'?", "unknown_key", "/params/kernelsize"},
        {"'input': [1]", "goes in 'inputs'", "unknown_key", "/params/input"},
        {"'verify': true", "goes in the query", "unknown_key", "/params/verify"});
}

TEST(params_and_options_in_the_query)
{
    EXPECT_CASES("max_pool1d?", BARE_POOL, {"kernel_size=2&", "[2,4]"},
                 {"kernel_size=[2]&ceil_mode=True&stride=None", "[2,4,5]"},
                 {"kernel_size=(2,)&ceil_mode", "[2,4,5]"},
                 {"kernel_size=2&backend=cpu&verify=true&atol=1e-3", "'match':true"},
                 {"kernel_size=two", "is 'two'", "invalid_argument"},
                 {"kernel_size=2,", "kernel_size[1] is ''", "invalid_argument"},
                 {"kernel_size", "no value", "invalid_argument"},
                 {"kernel_size=2&kernel_size=2", "twice", "repeated_key"},
                 {"kernel_size=2&verfy=true", "did you mean 'verify'?", "unknown_key"},
                 {"kernel_size=2&input=1", "goes in the body", "unknown_key"},
                 {"kernel_size=2&verify=maybe", "true or false", "invalid_argument"},
                 {"kernel_size=2&quantize=int4", "must be 'int8'", "invalid_argument"},
                 {"kernel_size=2&backend=", "is empty", "invalid_argument"},
                 {"kernel_size=2&verify=true&rtol=-1", "not negative", "invalid_argument"},
                 {"kernel_size=2&atol=1", "need verify=true", "invalid_argument"});
    EXPECT_CASES("max_pool1d?kernel_size=2", POOL,
                 {"'kernel_size': 2", "both in the query and in params", "repeated_key",
                  "/params/kernel_size"});
}

static ops_value read_text(ops_arg arg, const char *text)
{
    static ops_arena arena = {.memory = &ops_heap};
    api_problem problem;
    ops_value value;
    EXPECT(api_read_param_text(&(api_scope){&arena, &problem}, &arg, text, &value), "%s",
           problem.detail);
    return value;
}

TEST(every_kind_has_a_spelling)
{
    ck_assert(read_text((ops_arg){"a", OPS_ARG_INT}, "-9223372036854775808").integer == INT64_MIN);
    ck_assert(read_text((ops_arg){"a", OPS_ARG_REAL}, "-inf").real == -INFINITY);
    ck_assert(read_text((ops_arg){"a", OPS_ARG_REAL}, "1e-5").real == 1e-5);
    ck_assert(read_text((ops_arg){"a", OPS_ARG_SCALAR}, "9007199254740993").scalar.integer ==
              9007199254740993);
    ck_assert(read_text((ops_arg){"a", OPS_ARG_SCALAR}, "2.0").scalar.dtype == OPS_FLOAT64);
    ck_assert(read_text((ops_arg){"a", OPS_ARG_SCALAR}, "true").scalar.dtype == OPS_BOOL);
    ck_assert(!read_text((ops_arg){"a", OPS_ARG_FLAG}, "0").flag);
    ck_assert(
        read_text((ops_arg){"a", OPS_ARG_CHOICE, OPS_CHOICES("tanh", "none")}, "none").choice == 1);
    ck_assert(!read_text((ops_arg){"a", OPS_ARG_CHOICE, OPS_CHOICES("floor")}, "None").given);
    ck_assert(read_text((ops_arg){"a", OPS_ARG_DTYPE}, "torch.half").dtype == OPS_FLOAT16);
    ck_assert(read_text((ops_arg){"a", OPS_ARG_INTS}, "").ints.count == 0);
    ck_assert(read_text((ops_arg){"a", OPS_ARG_INTS}, "[]").ints.count == 0);
    ck_assert(read_text((ops_arg){"a", OPS_ARG_INTS}, "1, 2 ,-3").ints.at[2] == -3);
    ck_assert(read_text((ops_arg){"a", OPS_ARG_REALS}, "0.5,Infinity").reals.at[1] == INFINITY);
}

TEST(a_list_may_be_a_word)
{
    const char *bare = "{'inputs': {'input': [[1.0, 2.0]], 'weight': [[[1.0, 1.0, 1.0]]]}}";
    EXPECT_CASES("conv1d/plan?padding=", bare, {"same", "'shape':[1,2]"}, {"2", "'shape':[1,4]"},
                 {"sane", "did you mean 'same'?", "invalid_argument"},
                 {"-9223372036854775808", "must be greater", "invalid_argument"});
}

TEST(inputs_by_name)
{
    EXPECT_CASES("gather?dim=0", "{'inputs': {%s}}",
                 {"'input': [1], 'index': null", "needs the input 'index'", "missing_argument",
                  "/inputs/index"},
                 {"'self': [1]", "did you mean 'input'?", "unknown_key", "/inputs/self"},
                 {"'dim': 0", "goes in 'params'", "unknown_key", "/inputs/dim"});
    EXPECT_CASES(
        "cat", "{'inputs': {%s}}",
        {"'tensors.1': [2], 'tensors.0': [1], 'tensors.2': [3]", "[1,2,3]"},
        {"'tensors': [[1], [2]]", "tensors.0, tensors.1 and so on", "unknown_key",
         "/inputs/tensors"},
        {"'tensors.00': [1]", "no input", "unknown_key", "/inputs/tensors.00"},
        {"'tensors.999999999': [1]", "gaps", "invalid_argument", "/inputs/tensors.999999999"});
    EXPECT_CASES("index", "{'inputs': {'input': [[1, 2], [3, 4]], %s}}",
                 {"'indices.1': [1]", "'shape':[2,1],'data':[2,4]"},
                 {"'indices.0': null, 'indices.1': [1]", "'shape':[2,1],'data':[2,4]"});
}

TEST(a_bare_number_is_a_python_scalar)
{
    EXPECT_CASES(
        "where",
        "{'inputs': {'condition': [false], 'input': {'dtype': 'int8', 'data': [1]}, 'other': %s}}",
        {"7", "'int8','shape':[1],'data':[7]"},
        {"-Infinity", "'float32','shape':[1],'data':['-Infinity']"},
        {"{'dtype': 'float64', 'data': 0.1}", "'float64','shape':[1],'data':[0.1]"},
        {"[7]", "'int64'"}, {"1e999", "other is 1e999", "invalid_value", "/inputs/other"},
        {"'seven'", "other is 'seven'", "invalid_value", "/inputs/other"});
}

TEST(rounding_before_promotion_is_refused)
{
    const char *frame = "{'inputs': {'input': {'dtype': 'float64', 'data': [0.1]}, 'other': %s}}";
    EXPECT_CASES("eq", frame, {"[0.1]", "other[0] is 0.1", "dtype_needed", "/inputs/other"},
                 {"{'data': 0.1}", "state its dtype", "dtype_needed", "/inputs/other"},
                 {"0.1", "[true]"}, {"[0.5, NaN, 0.10000000149011612]", "[false,false,false]"},
                 {"{'dtype': 'float32', 'data': [0.1]}", "[false]"});
    EXPECT_CASES("where", "{'inputs': {'condition': [true], 'input': [0.1], 'other': %s}}",
                 {"{'dtype': 'float64', 'data': 0.2}", "'float32'"},
                 {"{'dtype': 'float64', 'data': [0.2]}", "input[0] is 0.1", "dtype_needed",
                  "/inputs/input"});
    EXPECT_CASES("sum?dtype=float64", "{'inputs': {'input': %s}}", {"[0.5]", "[0.5]"},
                 {"[0.5, 0.1]", "input[1] is 0.1", "dtype_needed", "/inputs/input"});
}

TEST(the_output_buffer)
{
    EXPECT_CASES(
        "gather?dim=0", "{'inputs': {'input': [5, 6], 'index': [1, 0, 1]}, 'out': %s}",
        {"{'dtype': 'long', 'shape': [3]}", "'shape':[3]"}, {"{'dtype': 'int64'}", "'shape':[3]"},
        {"{'shape': [9], 'dynamism': 'bound'}", "'shape':[3]"},
        {"{'shape': [], 'dynamism': 'unbound'}", "'shape':[3]"},
        {"{'shape': [9]}", "static", "out_mismatch", "/out"},
        {"{'shape': [3, 3], 'dynamism': 'bound'}", "same rank", "out_mismatch", "/out"},
        {"{'dtype': 'int8', 'dynamism': 'unbound'}", "int8", "out_mismatch", "/out"},
        {"{'dynamism': 'bounded'}", "did you mean 'bound'?", "invalid_argument", "/out/dynamism"},
        {"{'data': []}", "'data' is not one of", "unknown_key", "/out/data"},
        {"[3]", "must be an object", "invalid_request", "/out"});
    EXPECT_CASES("nonzero", "{'inputs': {'input': [0, 7, 0]}, 'out': %s}",
                 {"{'shape': [1, 1]}", "'shape':[1,1],'data':[1]"},
                 {"{'shape': [3, 1]}", "static", "out_mismatch", "/out"});
}
