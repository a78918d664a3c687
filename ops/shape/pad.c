#include "ops/shape/remap.h"

enum { INPUT, PAD, MODE, VALUE };
enum { CONSTANT, REFLECT, REPLICATE, CIRCULAR };

/* One dim's padding. A negative amount crops. */
typedef struct {
    int64_t size, before, after;
} padding;

static padding padding_of(const ops_call *call, int dim)
{
    const ops_tensor *input = call->args[INPUT].tensor;
    ops_ints pad = call->args[PAD].ints;
    int at = 2 * (input->rank - 1 - dim);
    return at < pad.count ? (padding){input->shape[dim], pad.at[at], pad.at[at + 1]}
                          : (padding){input->shape[dim]};
}

/* The modes that read the input follow PyTorch: up to 3 padded dims, after 1 or 2 others. */
static bool check_image(ops_call *call, const char *mode)
{
    const ops_tensor *input = call->args[INPUT].tensor;
    int padded = call->args[PAD].ints.count / 2, others = input->rank - padded;
    if (padded < 1 || padded > 3 || others < 1 || others > 2)
        return ops_fail(call, OPS_INVALID_SHAPE, PAD,
                        "pad covers %d of the %d dims of input, but %s mode pads 1 to 3 dims and "
                        "leaves the first 1 or 2",
                        padded, input->rank, mode);
    if (call->args[MODE].choice != CIRCULAR &&
        ops_shape_product(input, others - 1, input->rank) == 0)
        return ops_fail(call, OPS_INVALID_SHAPE, INPUT,
                        "input has shape %s, but in %s mode only a batch dim may be empty",
                        ops_shape_text(input).text, mode);
    if (call->args[VALUE].given && ops_scalar_real(call->args[VALUE].scalar) != 0)
        return ops_fail(call, OPS_INVALID_ARGUMENT, VALUE, "value has no use in %s mode", mode);
    return true;
}

/* What is wrong with one dim's padding, if anything. */
static const char *padding_fault(padding p, int mode)
{
    if (p.before < -p.size || p.after < -p.size)
        return "cannot crop more than is there";
    int64_t kept = p.size + ops_min(p.before, 0) + ops_min(p.after, 0);
    int64_t widest = ops_max(p.before, p.after);
    if (mode == REFLECT && widest >= p.size)
        return "must be less than that to reflect";
    if (mode == REFLECT || mode == REPLICATE)
        return widest > 0 || kept > 0 ? nullptr : "must leave at least one entry";
    if (kept < 0)
        return "cannot crop more than is there";
    return mode == CIRCULAR && widest > kept ? "cannot wrap around more than once" : nullptr;
}

static ops_tensor filler(const ops_call *call)
{
    static const ops_scalar zero = {.dtype = OPS_INT64};
    return ops_scalar_tensor(call->args[VALUE].given ? &call->args[VALUE].scalar : &zero);
}

static bool infer(ops_call *call)
{
    const ops_tensor *input = call->args[INPUT].tensor;
    int count = call->args[PAD].ints.count, mode = call->args[MODE].choice;
    if (count % 2 || count / 2 > input->rank)
        return ops_fail(call, OPS_INVALID_ARGUMENT, PAD,
                        "pad has %d entries, but must have a pair for each padded dim, and input "
                        "has %d dims",
                        count, input->rank);
    ops_tensor value = filler(call);
    if ((mode != CONSTANT && !check_image(call, call->op->args[MODE].choices[mode])) ||
        !ops_check_filler(call, VALUE, &value, input->dtype))
        return false;
    int64_t shape[OPS_MAX_RANK];
    for (int dim = 0; dim < input->rank; dim++) {
        padding p = padding_of(call, dim);
        const char *fault = dim < input->rank - count / 2 ? nullptr : padding_fault(p, mode);
        if (fault)
            return ops_fail(call, OPS_INVALID_ARGUMENT, PAD,
                            "pad is %" PRId64 " and %" PRId64 " for dim %d, which has size %" PRId64
                            ", but %s",
                            p.before, p.after, dim, p.size, fault);
        shape[dim] = ops_saturating_add(ops_saturating_add(p.size, ops_min(p.before, p.after)),
                                        ops_max(p.before, p.after));
        if (!ops_check_no_overflow(call, PAD, shape[dim]))
            return false;
    }
    return ops_add_output_like(call, input->dtype, shape, input);
}

static ops_stretches padded(const ops_call *call, int dim)
{
    padding p = padding_of(call, dim);
    int64_t before = ops_max(p.before, 0), after = ops_max(p.after, 0);
    int64_t first = before - p.before, end = p.size + p.after - after;
    ops_stretch kept = {end - first, first, 1};
    switch (call->args[MODE].choice) {
    case REFLECT:
        return (ops_stretches){{{before, before, -1}, kept, {after, p.size - 2, -1}}};
    case REPLICATE:
        return (ops_stretches){{{before, 0, 0}, kept, {after, p.size - 1, 0}}};
    case CIRCULAR:
        return (ops_stretches){{{before, end - before, 1}, kept, {after, first, 1}}};
    default:
        return (ops_stretches){{{before, .is_filler = true}, kept, {after, .is_filler = true}}};
    }
}

static bool run(ops_call *call)
{
    const ops_tensor *input = call->args[INPUT].tensor;
    ops_tensor value = filler(call);
    if (ops_element_count(input) == 0)
        return ops_copy(call, &call->outputs[0].tensor, &value);
    alignas(uint64_t) char element[sizeof(uint64_t)];
    ops_cast(element, input->dtype, value.data, value.dtype, 1);
    return ops_remap_each_dim(call, padded, element);
}

/* clang-format off */
const ops_op ops_op_pad = {
    .name = "pad",
    .summary = "Pads or crops each end of the last dims; `pad` has a pair for each, last dim "
               "first.",
    .example = OPS_EXAMPLE(
        {"inputs": {"input": [[1, 2, 3]]},
         "params": {"pad": [2, 1], "mode": "reflect"}}),
    .args = {
        {OPS_ANY_TENSOR("input")},
        {"pad", OPS_ARG_INTS},
        {"mode", OPS_ARG_CHOICE, OPS_DEFAULT(choice, CONSTANT),
         OPS_CHOICES("constant", "reflect", "replicate", "circular")},
        {"value", OPS_ARG_SCALAR, .optional = true},
    },
    .outputs = {"output"},
    .takes_strides = true,
    .infer = infer,
    .run = run,
};
/* clang-format on */
