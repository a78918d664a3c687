/* ops_run and the buffers that its caller owns. */
#include <stdlib.h>

#include "tests/support/tensors.h"

static ops_tensor *filled(ops_ints shape, double value)
{
    return test_tensor(OPS_INT32, shape, VALUES(value));
}

/* Each gives ones of shape [2, 3, 4]. */
static ops_call call_of(int which)
{
    ops_tensor *ones = filled(SHAPE(2, 3, 4), 1), *zeros = filled(SHAPE(2, 3, 4), 0);
    ops_tensor *no = test_tensor(OPS_BOOL, SHAPE(2, 3, 4), VALUES(0));
    return which
               ? (ops_call){ops_find("gather"), {ops_input(ones), ops_int(2), ops_input(zeros)}}
               : (ops_call){ops_find("where"), {ops_input(no), ops_input(zeros), ops_input(ones)}};
}

static void expect_fits(ops_call call, ops_buffer *buffer)
{
    ck_assert_msg(ops_run(&call, buffer, 1), "%s", call.error.detail);
    expect_same(&buffer->tensor, filled(SHAPE(2, 3, 4), 1));
}

static void expect_mismatch(ops_call call, ops_buffer buffer)
{
    ck_assert(!ops_run(&call, &buffer, 1));
    ck_assert_int_eq(call.error.status, OPS_OUT_MISMATCH);
}

TEST_EACH(a_static_buffer_has_the_shape_and_dtype_of_the_result, 2)
{
    expect_fits(call_of(_i), &(ops_buffer){*filled(SHAPE(2, 3, 4), 0)});
    expect_mismatch(call_of(_i), (ops_buffer){*filled(SHAPE(10, 10, 10), 0)});
    expect_mismatch(call_of(_i), (ops_buffer){*test_tensor(OPS_UINT32, SHAPE(2, 3, 4), VALUES(0))});
    expect_mismatch(call_of(_i),
                    (ops_buffer){ops_tensor_of(OPS_INT32, 3, (int64_t[]){2, 3, 4}, nullptr)});
}

TEST_EACH(a_bound_buffer_has_the_rank_and_the_room, 2)
{
    expect_fits(call_of(_i), &(ops_buffer){*filled(SHAPE(2, 3, 4), 0), OPS_BOUND});
    expect_fits(call_of(_i), &(ops_buffer){*filled(SHAPE(10, 10, 10), 0), OPS_BOUND});
    expect_mismatch(call_of(_i), (ops_buffer){*filled(SHAPE(1, 1, 1), 0), OPS_BOUND});
    expect_mismatch(call_of(_i), (ops_buffer){*filled(SHAPE(100), 0), OPS_BOUND});
}

TEST(a_bound_buffer_keeps_its_room)
{
    ops_buffer buffer = {*filled(SHAPE(10, 10, 10), 0), OPS_BOUND};
    ops_call small = call_of(1);
    small.args[2] = ops_input(filled(SHAPE(1, 1, 1), 0));
    ck_assert(ops_run(&small, &buffer, 1));
    ck_assert_int_eq(ops_element_count(&buffer.tensor), 1);
    expect_fits(call_of(1), &buffer);
}

TEST_EACH(an_unbound_buffer_grows, 2)
{
    ops_buffer buffer = {ops_tensor_of(OPS_INT32, 3, (int64_t[]){1, 1, 1}, malloc(4)), OPS_UNBOUND};
    expect_fits(call_of(_i), &buffer);
    void *grown = buffer.tensor.data;
    expect_fits(call_of(_i), &buffer);
    ck_assert_ptr_eq(buffer.tensor.data, grown);
    free(grown);
}

TEST(work_stops_at_the_deadline)
{
    ops_tensor *large = filled(SHAPE(300000), 0);
    ops_call call = {
        ops_find("gather"), {ops_input(large), ops_int(0), ops_input(large)}, .deadline = 1};
    ck_assert(!ops_run(&call, &(ops_buffer){*filled(SHAPE(300000), 0)}, 1));
    ck_assert_int_eq(call.error.status, OPS_DEADLINE);
}

TEST(an_unknown_op_is_an_error)
{
    ops_call call = {ops_find("gathr")};
    ck_assert(!ops_run(&call, nullptr, 0));
    ck_assert_int_eq(call.error.status, OPS_INVALID_ARGUMENT);
}
