#include "api/binary.h"

#include <string.h>

#include "ops/core/tensor.h"

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "binary tensors are little-endian");

static bool are_zeros_and_ones(const char *bytes, size_t size)
{
    enum { LANES = 32 };
    unsigned char seen[LANES] = {};
    size_t at = 0;
    for (; at + LANES <= size; at += LANES) {
        for (int lane = 0; lane < LANES; lane++)
            seen[lane] |= bytes[at + lane];
    }
    unsigned char all = 0;
    for (int lane = 0; lane < LANES; lane++)
        all |= seen[lane];
    for (; at < size; at++)
        all |= bytes[at];
    return all <= 1;
}

bool api_adopt_data(ops_tensor *tensor, const char *bytes, ops_arena *arena)
{
    size_t size = ops_byte_count(tensor);
    bool is_bool = tensor->dtype == OPS_BOOL;
    bool is_usable = is_bool ? are_zeros_and_ones(bytes, size)
                             : (uintptr_t)bytes % ops_dtype_size(tensor->dtype) == 0;
    if (is_usable) {
        tensor->data = (void *)bytes;
        return true;
    }

    char *copy = ops_arena_alloc(arena, size);
    if (!copy)
        return false;
    if (is_bool) {
#pragma omp simd
        for (size_t at = 0; at < size; at++)
            copy[at] = (char)(bytes[at] != 0);
    } else {
        memcpy(copy, bytes, size);
    }
    tensor->data = copy;
    return true;
}
