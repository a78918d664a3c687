/* Making tensors, running ops and comparing results. All memory lasts until the test ends. */
#pragma once

#include "ops/core/arena.h"
#include "ops/core/kernel.h"
#include "tests/support/test.h"

#define SHAPE(...) ops_int_list(__VA_ARGS__).ints
#define RANK_0 ((ops_ints){nullptr, 0})
#define VALUES(...)                             \
    ((ops_reals){(const double[]){__VA_ARGS__}, \
                 sizeof((const double[]){__VA_ARGS__}) / sizeof(double)})

/* Zeroed, and exactly this long, so that AddressSanitizer sees any overrun. */
void *test_alloc(size_t size);

/* The values repeat if there are too few. */
ops_tensor *test_tensor(ops_dtype dtype, ops_ints shape, ops_reals values);
ops_tensor *test_scalar(ops_dtype dtype, double value); /* a Python number */

/* Any bits, with many ties and, for floats, NaNs, infinities and both zeros. */
ops_tensor *test_random_tensor(ops_dtype dtype, ops_ints shape);
ops_tensor *test_random_indices(ops_dtype dtype, ops_ints shape, int64_t lowest, int64_t highest);
ops_dtype test_random_dtype(ops_dtype_set dtypes);

/* A shape of at most about `elements`, with sizes around the widths of vectors or with short
 * inner dims. */
ops_ints test_random_shape(int rank, int64_t elements);

/* The same values, at random either as they are or with dims reordered and spread out in memory. */
ops_tensor *test_restride(ops_tensor *tensor);

/* The element at a row-major position, or at an index, whatever the strides. */
void *test_element(const ops_tensor *tensor, int64_t position);
void *test_element_at(const ops_tensor *tensor, const int64_t *index);
void test_index_of(const ops_tensor *tensor, int64_t position, int64_t *index);
double test_real(const ops_tensor *tensor, int64_t position);
int64_t test_integer(const ops_tensor *tensor, int64_t position);

/* The call's outputs, row-major, in order. The test fails if the call does. */
const ops_tensor *test_run(ops_call call);

/* The same dtype, shape and bits, except that any NaN equals any other. */
void expect_same(const ops_tensor *got, const ops_tensor *want);

/* The call gives `want` first, on every instruction set that this CPU has, on 1 and 3 threads. */
void expect_result(ops_call call, const ops_tensor *want);
void expect_results(ops_call call, const ops_tensor *const *want, int count);

/* The call fails with this status and a detail that holds `words`. */
void expect_refusal(ops_call call, ops_status status, const char *words);
