/* Shape, indexing and pooling ops on arguments drawn with no regard for their rules. A call is
 * either refused with a reason, or gives the same whatever the strides, layout and instruction set.
 */
#include <math.h>
#include <string.h>

#include "tests/support/tensors.h"

enum { ROUNDS = 1500, MOST_BYTES = 1 << 16 };

static const char *const names[] = {
#define OP(name) #name,
#include "ops/indexing/table.def"
#include "ops/pooling/table.def"
#include "ops/shape/table.def"
};

#define ANY_OF(array) (array)[test_between(0, OPS_LENGTH(array) - 1)]

static int64_t any_integer(void)
{
    static const int64_t usual[] = {0, 0, 1, 1, 1, 2, 2, 3, 4, -1, -2};
    static const int64_t edges[] = {INT64_MAX, INT64_MIN, INT64_MAX - 1, INT64_MAX / 2,
                                    1LL << 62, 1LL << 32, -(1LL << 32),  300};
    return test_random() % 8 ? ANY_OF(usual) : ANY_OF(edges);
}

static double any_real(void)
{
    static const double reals[] = {0, 0.5, 1, 2, 2.5, -1, 1e-300, 1e18, 1e300, INFINITY, NAN};
    return ANY_OF(reals);
}

/* Mostly like `model`, so that a call's tensors often fit each other. */
static ops_tensor *any_tensor(const ops_arg *arg, const ops_tensor *model)
{
    int64_t shape[5];
    bool is_like = model && test_random() % 2, is_empty = !is_like && test_random() % 6 == 0;
    int rank = is_like ? model->rank : (int)test_between(0, model ? 2 : OPS_LENGTH(shape));
    for (int dim = 0; dim < rank; dim++)
        shape[dim] = is_like    ? model->shape[dim]
                     : is_empty ? any_integer() & INT64_MAX
                                : test_between(1, 4);
    if (is_empty && rank)
        shape[test_between(0, rank - 1)] = 0;
    bool follows = model && ops_dtype_in(model->dtype, arg->dtypes) && test_random() % 8;
    ops_dtype dtype = follows ? model->dtype : test_random_dtype(arg->dtypes);
    if (ops_dtype_in(dtype, OPS_INDICES) && test_random() % 8)
        return test_random_indices(dtype, (ops_ints){shape, rank}, 0, test_between(0, 2));
    return test_random_tensor(dtype, (ops_ints){shape, rank});
}

static ops_value any_list(const ops_arg *arg, const ops_tensor *model)
{
    int count = (int)test_between(test_random() % 8 != 0, test_random() % 2 ? 2 : 4);
    int64_t *ints = test_alloc(count * sizeof *ints);
    double *reals = test_alloc(count * sizeof *reals);
    const ops_tensor **tensors = test_alloc(count * sizeof *tensors);
    for (int i = 0; i < count; i++) {
        ints[i] = any_integer();
        reals[i] = any_real();
        if (arg->kind == OPS_ARG_TENSORS && test_random() % 6)
            model = tensors[i] = any_tensor(arg, model);
    }
    return arg->kind == OPS_ARG_INTS    ? OPS_VALUE(ints, {ints, count})
           : arg->kind == OPS_ARG_REALS ? OPS_VALUE(reals, {reals, count})
                                        : OPS_VALUE(tensors, {tensors, count});
}

static ops_value any_value(const ops_arg *arg, const ops_tensor *model)
{
    int choices = 0;
    switch (arg->kind) {
    case OPS_ARG_OPERAND:
        return ops_input(test_random() % 2 ? any_tensor(arg, model)
                                           : test_scalar(OPS_FLOAT64, any_real()));
    case OPS_ARG_TENSOR:
        return ops_input(any_tensor(arg, model));
    case OPS_ARG_INT:
        return ops_int(any_integer());
    case OPS_ARG_REAL:
        return ops_real(any_real());
    case OPS_ARG_SCALAR:
        return test_random() % 2 ? OPS_VALUE(scalar, {OPS_INT64, .integer = any_integer()})
                                 : OPS_VALUE(scalar, {OPS_FLOAT64, .real = any_real()});
    case OPS_ARG_FLAG:
        return ops_flag(test_random() % 2);
    case OPS_ARG_DTYPE:
        return OPS_VALUE(dtype, test_random_dtype(OPS_ALL_DTYPES));
    case OPS_ARG_CHOICE:
        while (arg->choices[choices])
            choices++;
        return OPS_VALUE(choice, (int)test_between(0, choices - 1));
    default:
        return any_list(arg, model);
    }
}

static ops_call any_call(const ops_op *op)
{
    ops_call call = {op};
    for (int i = 0; op->args[i].name; i++) {
        bool has_model = i > 0 && op->args[0].kind == OPS_ARG_TENSOR;
        if (!op->args[i].optional || test_random() % 2)
            call.args[i] = any_value(&op->args[i], has_model ? call.args[0].tensor : nullptr);
    }
    return call;
}

/* False if the call is refused, or is too large to be worth running. */
static bool try_call(ops_call *call)
{
    if (!ops_infer(call) || call->scratch_size > MOST_BYTES)
        return false;
    for (int i = 0; i < call->output_count; i++) {
        ops_tensor *output = &call->outputs[i].tensor;
        if (ops_byte_count(output) > MOST_BYTES)
            return false;
        output->data = test_alloc(ops_byte_count(output));
    }
    call->scratch = test_alloc(call->scratch_size);
    return ops_execute(call);
}

/* A whole channel's mean is summed in an order that follows the layout. */
static bool is_reduction(const ops_call *call)
{
    const ops_tensor *output = &call->outputs[0].tensor;
    bool adapts = call->op == ops_find("interpolate") || strstr(call->op->name, "adaptive_avg");
    return adapts && output->shape[output->rank - 1] == 1;
}

TEST_EACH(is_refused_or_is_the_same_in_any_layout, OPS_LENGTH(names))
{
    static ops_output outputs[OPS_MAX_OUTPUTS];
    int accepted = 0;
    for (int round = 0; round < ROUNDS; round++) {
        ops_call call = any_call(ops_find(names[_i])), tried = call;
        tried.outputs = outputs;
        if (!try_call(&tried)) {
            EXPECT(tried.error.status == OPS_OK || tried.error.detail[0], "%s gives no reason",
                   names[_i]);
            continue;
        }
        accepted++;
        const ops_tensor *want[OPS_MAX_OUTPUTS];
        for (int i = 0; i < tried.output_count; i++) {
            ops_set_row_major(&outputs[i].tensor);
            want[i] = &outputs[i].tensor;
        }
        for (int i = 0; call.op->args[i].name && !is_reduction(&tried); i++)
            if (call.op->args[i].kind == OPS_ARG_TENSOR && call.args[i].given)
                call.args[i].tensor = test_restride((ops_tensor *)call.args[i].tensor);
        call.free_layout = round % 2;
        expect_results(call, want, tried.output_count);
    }
    EXPECT(accepted > 0, "%s accepted no call", names[_i]);
}
