/* Weights in the order that oneDNN's kernels want, packed once for all plans that use them. */
#pragma once

#include <pthread.h>

#include "ops/core/arena.h"
#include "ops/linalg/convolution.h"

/* Threads may share one. It is empty again once every plan that used it has been released. */
typedef struct ops_packer {
    ops_memory *memory;
    pthread_mutex_t lock;
    struct ops_packed *first;
} ops_packer;

#define OPS_PACKER(memory_) ((ops_packer){(memory_), PTHREAD_MUTEX_INITIALIZER})

typedef struct ops_packed {
    void *data;
    ops_onednn_kernel kernel; /* owns the layout, which is nullptr for Winograd's method */
    ops_tensor source;
    ops_packer *packer;
    size_t size; /* of the block that this and the data lie in */
    int users;
    struct ops_packed *next;
} ops_packed;

/* The job's weights in the layout of `*kernel`, which it takes over. They are known by address, so
 * they must not change or go while this is held. nullptr with the call's error set if that fails.
 */
ops_packed *ops_hold_packed(ops_call *call, ops_packer *packer, const ops_tensor *weight,
                            ops_onednn_kernel *kernel);
void ops_release_packed(ops_packed *packed);
