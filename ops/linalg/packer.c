#include "ops/linalg/packer.h"

#include <string.h>

#include "ops/linalg/onednn.h"

static bool is_same_tensor(const ops_tensor *a, const ops_tensor *b)
{
    return a->data == b->data && ops_same_shape(a, b) &&
           memcmp(a->strides, b->strides, (size_t)a->rank * sizeof a->strides[0]) == 0;
}

static bool is_same_layout(const ops_onednn_layout *a, const ops_onednn_layout *b)
{
    return a && b ? ops_load_onednn()->same_layout(a, b) : a == b;
}

static ops_packed *find(const ops_packer *packer, const ops_tensor *weight,
                        const ops_onednn_layout *layout)
{
    ops_packed *packed = packer->first;
    while (packed && !(is_same_tensor(&packed->source, weight) &&
                       is_same_layout(packed->kernel.layout, layout)))
        packed = packed->next;
    return packed;
}

static ops_packed *add(ops_call *call, ops_packer *packer, const ops_tensor *weight,
                       const ops_onednn_kernel *kernel)
{
    enum { HEAD = (sizeof(ops_packed) + OPS_ALIGNMENT - 1) & -OPS_ALIGNMENT };
    size_t size = HEAD + kernel->packed_size;
    ops_packed *packed = packer->memory->take(packer->memory, &size, &call->error);
    if (!packed)
        return nullptr;
    *packed = (ops_packed){(char *)packed + HEAD, *kernel, *weight, packer, size, 0, packer->first};
    if (!kernel->layout)
        ops_pack_for_winograd(weight, packed->data);
    if (!kernel->layout || ops_load_onednn()->pack(kernel, weight, packed->data))
        return packer->first = packed;
    packer->memory->give(packer->memory, packed, size);
    ops_fail_onednn(call);
    return nullptr;
}

ops_packed *ops_hold_packed(ops_call *call, ops_packer *packer, const ops_tensor *weight,
                            ops_onednn_kernel *kernel)
{
    pthread_mutex_lock(&packer->lock);
    ops_packed *found = find(packer, weight, kernel->layout);
    ops_packed *packed = found ? found : add(call, packer, weight, kernel);
    if (packed)
        packed->users++;
    pthread_mutex_unlock(&packer->lock);
    if (found || !packed)
        ops_load_onednn()->destroy(kernel);
    return packed;
}

void ops_release_packed(ops_packed *packed)
{
    ops_packer *packer = packed->packer;
    pthread_mutex_lock(&packer->lock);
    bool unused = --packed->users == 0;
    if (unused) {
        ops_packed **link = &packer->first;
        while (*link != packed)
            link = &(*link)->next;
        *link = packed->next;
    }
    pthread_mutex_unlock(&packer->lock);
    if (unused) {
        ops_load_onednn()->destroy(&packed->kernel);
        packer->memory->give(packer->memory, packed, packed->size);
    }
}
