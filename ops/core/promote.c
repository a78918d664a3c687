/* PyTorch's type promotion. */
#include "ops/core/dtype.h"
#include "ops/core/error.h"

#define NONE OPS_DTYPE_COUNT

/* A weaker operand changes the dtype only if it is of a higher category. */
enum { DIMENSIONED, RANK_ZERO, SCALAR, STRENGTH_COUNT };

static int category(ops_dtype dtype)
{
    return ops_dtype_in(dtype, OPS_FLOATS) ? 2 : ops_dtype_in(dtype, OPS_INTEGERS);
}

static bool check_mix(ops_dtype a, ops_dtype b, ops_error *error)
{
    ops_dtype_set both = OPS_ONLY(a) | OPS_ONLY(b);
    if (a == b || both & OPS_FLOATS || !(both & OPS_WIDE_UNSIGNED))
        return true;
    return ops_error_set(error, OPS_INVALID_DTYPE, nullptr,
                         "%s and %s have no common dtype: uint16, uint32 and uint64 mix only with "
                         "floats; give both the same dtype",
                         ops_dtype_name(a), ops_dtype_name(b));
}

/* torch.promote_types, into `*a`. */
static bool promote(ops_dtype *a, ops_dtype b, ops_error *error)
{
    if (*a == NONE || *a == b) {
        *a = b;
        return true;
    }
    if (!check_mix(*a, b, error))
        return false;
    ops_dtype_set both = OPS_ONLY(*a) | OPS_ONLY(b);
    if (both == (OPS_ONLY(OPS_UINT8) | OPS_ONLY(OPS_INT8)))
        *a = OPS_INT16;
    else if (both == (OPS_ONLY(OPS_FLOAT16) | OPS_ONLY(OPS_BFLOAT16)))
        *a = OPS_FLOAT32;
    else if (b > *a)
        *a = b;
    return true;
}

bool ops_result_dtype(const ops_tensor *const *tensors, int count, ops_dtype *result,
                      ops_error *error)
{
    ops_dtype found[STRENGTH_COUNT] = {NONE, NONE, NONE};
    for (int i = 0; i < count; i++) {
        const ops_tensor *tensor = tensors[i];
        if (!tensor)
            continue;
        int strength = tensor->is_scalar ? SCALAR : tensor->rank ? DIMENSIONED : RANK_ZERO;
        bool python_float = tensor->is_scalar && tensor->dtype == OPS_FLOAT64;
        if (!promote(&found[strength], python_float ? OPS_FLOAT32 : tensor->dtype, error))
            return false;
    }
    if (category(found[DIMENSIONED]) == 1 && category(found[RANK_ZERO]) == 1 &&
        !check_mix(found[DIMENSIONED], found[RANK_ZERO], error))
        return false;

    *result = NONE;
    for (int strength = 0; strength < STRENGTH_COUNT; strength++) {
        ops_dtype weaker = found[strength];
        bool counts = weaker != NONE && (*result == NONE || category(weaker) > category(*result));
        if (counts && !promote(result, weaker, error))
            return false;
    }
    return true;
}
