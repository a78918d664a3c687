/* The rules speak of TOSA operators, so they hold for whatever is lowered to those. The tests
 * compare them with the verdicts of Vela and of the TOSA validator. */
#include "server/drivers/arm/target.h"

#include <inttypes.h>

#include "ops/core/dtype.h"
#include "ops/core/error.h"

enum {
    FP_VALUES = OPS_ONLY(OPS_BOOL) | (OPS_FLOATS & ~OPS_ONLY(OPS_FLOAT64)),
    INT_VALUES = OPS_ONLY(OPS_BOOL) | OPS_INTEGERS,
    SHORT_SIGNED = OPS_ONLY(OPS_INT8) | OPS_ONLY(OPS_INT16),
    SHORT_INTEGERS = SHORT_SIGNED | OPS_ONLY(OPS_UINT8) | OPS_ONLY(OPS_UINT16),
    FLOAT32_COUNTS_TO = 1 << 24,
    U55_MAX_STRIDE = 3,
};

static bool check_level(const tosa_value *value, driver_error *error)
{
    const ops_tensor *tensor = &value->tensor;
    if (tensor->rank > TOSA_MAX_RANK)
        return driver_fail(error, DRIVER_CANNOT,
                           "it needs rank %d even with dims merged, and TOSA allows %d",
                           tensor->rank, TOSA_MAX_RANK);
    int64_t count = value->op == TOSA_CONST_SHAPE ? 0 : ops_shape_product(tensor, 0, tensor->rank);
    if (count > TOSA_MAX_BYTES / (int64_t)ops_dtype_size(tensor->dtype))
        return driver_fail(error, DRIVER_CANNOT,
                           "it needs a tensor of shape %s, and TOSA's are under 2 GiB",
                           ops_shape_text(tensor).text);
    if (value->op == TOSA_MAX_POOL2D &&
        (value->window.kernel > TOSA_MAX_KERNEL || value->window.stride > TOSA_MAX_STRIDE))
        return driver_fail(error, DRIVER_CANNOT,
                           "the kernel is %" PRId64 " and the stride %" PRId64
                           ", and TOSA allows %d for each",
                           value->window.kernel, value->window.stride, TOSA_MAX_KERNEL);
    return true;
}

static bool check_fp(const tosa_value *value, driver_error *error)
{
    if (value->op == TOSA_CAST && value->tensor.dtype == OPS_BOOL)
        return driver_fail(error, DRIVER_CANNOT,
                           "the TOSA FP profile gathers only floats; try tosa-int");
    int64_t positions = 0;
    if (value->op == TOSA_GATHER)
        positions = value->operands[0]->tensor.shape[1];
    else if (value->op == TOSA_CONST && value->series.step)
        positions = ops_shape_product(&value->tensor, 0, value->tensor.rank);
    if (positions > FLOAT32_COUNTS_TO)
        return driver_fail(error, DRIVER_CANNOT,
                           "it picks among %" PRId64 " positions, and the TOSA FP profile counts "
                           "them in float32, which is exact up to %d",
                           positions, FLOAT32_COUNTS_TO);
    return true;
}

static bool check_ethos(const tosa_value *value, driver_error *error)
{
    if (value->op == TOSA_MAX_POOL2D && value->tensor.shape[3] > ARM_MAX_AXIS)
        return driver_fail(error, DRIVER_CANNOT,
                           "the dilation is %" PRId64 ", and an Ethos-U has channels for %d",
                           value->tensor.shape[3], ARM_MAX_AXIS);
    return true;
}

static bool check_u55(const tosa_value *value, driver_error *error)
{
    const tosa_window *window = &value->window;
    switch (value->op) {
    case TOSA_GATHER:
        return driver_fail(error, DRIVER_CANNOT, "Ethos-U55 has no GATHER operator");
    case TOSA_GREATER:
    case TOSA_SELECT:
        return driver_fail(error, DRIVER_CANNOT,
                           "Ethos-U55 has no SELECT operator, nor comparisons or bool tensors");
    case TOSA_MAXIMUM:
        return value->tensor.dtype != OPS_INT32 ||
               driver_fail(error, DRIVER_CANNOT, "Ethos-U55 has no MAXIMUM of 32-bit integers");
    case TOSA_MAX_POOL2D:
        /* Without padding, Vela makes each window of a longer stride an operation of its own. */
        if (window->stride > U55_MAX_STRIDE && (window->before || window->after))
            return driver_fail(error, DRIVER_CANNOT,
                               "the stride is %" PRId64
                               ", and Ethos-U55's MAX_POOL2D takes one above %d only if no window "
                               "reaches past the input (padding, ceil_mode)",
                               window->stride, U55_MAX_STRIDE);
        return check_ethos(value, error);
    default:
        return true;
    }
}

const arm_target arm_tosa_fp = {"the TOSA FP profile", FP_VALUES, OPS_FLOATS, check_fp};
const arm_target arm_tosa_int = {"the TOSA INT profile", INT_VALUES, SHORT_INTEGERS};
const arm_target arm_ethos_u55 = {"Ethos-U55", INT_VALUES, SHORT_INTEGERS, check_u55};
const arm_target arm_ethos_u85 = {"Ethos-U85", INT_VALUES, SHORT_INTEGERS, check_ethos};
/* The emulation layer's MAX_POOL2D turns -Infinity into the lowest finite value, and keeps the last
 * of two zeros. An unsigned RESCALE would make the converter retype the tensors around it. */
const arm_target arm_vgf = {"VGF", FP_VALUES | INT_VALUES, SHORT_SIGNED};

ops_dtype arm_counting_dtype(const arm_target *target)
{
    return ops_dtype_in(OPS_INT32, target->values) ? OPS_INT32 : OPS_FLOAT32;
}

static bool check_values(const arm_target *target, ops_dtype dtype, driver_error *error)
{
    if (ops_dtype_in(dtype, target->values))
        return true;
    const char *mend = !ops_dtype_in(dtype, OPS_FLOATS)            ? "try tosa-int"
                       : ops_dtype_in(OPS_FLOAT32, target->values) ? "send float32"
                                                                   : "ask for quantize=int8";
    return driver_fail(error, DRIVER_CANNOT, "%s has no %s values; %s", target->title,
                       ops_dtype_name(dtype), mend);
}

bool arm_check(const arm_target *target, const tosa_program *program, ops_dtype dtype,
               driver_error *error)
{
    /* The dtype comes last, so that its advice is not given where it would not help. */
    tosa_for_each (value, program)
        if (!check_level(value, error) || (target->check && !target->check(value, error)))
            return false;
    return check_values(target, dtype, error);
}
