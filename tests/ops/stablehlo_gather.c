#include <string.h>

#include "ops/indexing/stablehlo_gather.h"
#include "tests/support/tensors.h"

static ops_value list(ops_ints values)
{
    size_t size = (size_t)values.count * sizeof *values.at;
    return OPS_VALUE(ints, {memcpy(test_alloc(size), values.at, size), values.count});
}

static ops_call slices_of_cube(double last_index)
{
    double values[24];
    for (int i = 0; i < 24; i++)
        values[i] = i + 1;
    ops_call call = {ops_find("stablehlo_gather")};
    call.args[HLO_OPERAND] =
        ops_input(test_tensor(OPS_FLOAT32, SHAPE(3, 4, 2), (ops_reals){values, 24}));
    call.args[HLO_START_INDICES] = ops_input(test_tensor(
        OPS_INT64, SHAPE(2, 3, 2), VALUES(0, 0, 1, 0, 2, 1, 0, 1, 1, 1, 0, last_index)));
    call.args[HLO_INDEX_VECTOR_DIM] = ops_int(2);
    call.args[HLO_SLICE_SIZES] = list(SHAPE(1, 2, 2));
    call.args[HLO_OFFSET_DIMS] = list(SHAPE(2, 3));
    call.args[HLO_COLLAPSED_SLICE_DIMS] = list(SHAPE(0));
    call.args[HLO_START_INDEX_MAP] = list(SHAPE(1, 0));
    return call;
}

TEST(gathers_slices_and_clamps_their_starts)
{
    ops_tensor *want = test_tensor(OPS_FLOAT32, SHAPE(2, 3, 2, 2),
                                   VALUES(1, 2, 3, 4, 3, 4, 5, 6, 13, 14, 15, 16, 9, 10, 11, 12, 11,
                                          12, 13, 14, 17, 18, 19, 20));
    expect_result(slices_of_cube(2), want);
    expect_result(slices_of_cube(9), want);
}

static ops_call batched(void)
{
    ops_call call = {ops_find("stablehlo_gather")};
    call.args[HLO_OPERAND] = ops_input(test_tensor(OPS_INT8, SHAPE(2, 3, 4, 5), VALUES(0)));
    call.args[HLO_START_INDICES] = ops_input(test_tensor(OPS_INT8, SHAPE(2, 3, 1), VALUES(0)));
    call.args[HLO_INDEX_VECTOR_DIM] = ops_int(2);
    call.args[HLO_SLICE_SIZES] = list(SHAPE(1, 1, 1, 1));
    call.args[HLO_COLLAPSED_SLICE_DIMS] = list(SHAPE(2, 3));
    call.args[HLO_START_INDEX_MAP] = list(SHAPE(2));
    call.args[HLO_OPERAND_BATCHING_DIMS] = list(SHAPE(0, 1));
    call.args[HLO_START_INDICES_BATCHING_DIMS] = list(SHAPE(0, 1));
    return call;
}

static void expect_broken(ops_call call, int arg, ops_value value, const char *words)
{
    call.args[arg] = value;
    expect_refusal(call, strcmp(words, "(C17)") ? OPS_INVALID_ARGUMENT : OPS_INVALID_SHAPE, words);
}

TEST(checks_every_constraint)
{
    ops_call cube = slices_of_cube(0), batch = batched();
    expect_result(batch, test_tensor(OPS_INT8, SHAPE(2, 3), VALUES(0)));
    expect_broken(cube, HLO_OFFSET_DIMS, ops_int_list(2), "(C1)");
    expect_broken(cube, HLO_INDEX_VECTOR_DIM, ops_int(4), "(C2)");
    expect_broken(cube, HLO_INDEX_VECTOR_DIM, ops_int(-1), "(C2)");
    expect_broken(cube, HLO_START_INDEX_MAP, ops_int_list(1), "(C3)");
    expect_broken(cube, HLO_OFFSET_DIMS, ops_int_list(3, 2), "(C4)");
    expect_broken(cube, HLO_OFFSET_DIMS, ops_int_list(2, 2), "(C4)");
    expect_broken(cube, HLO_OFFSET_DIMS, ops_int_list(2, 4), "(C5)");
    expect_broken(batch, HLO_COLLAPSED_SLICE_DIMS, ops_int_list(1, 2), "(C6)");
    expect_broken(batch, HLO_COLLAPSED_SLICE_DIMS, ops_int_list(3, 2), "(C7)");
    expect_broken(cube, HLO_COLLAPSED_SLICE_DIMS, ops_int_list(3), "(C8)");
    expect_broken(cube, HLO_SLICE_SIZES, ops_int_list(2, 2, 2), "(C9)");
    expect_broken(batch, HLO_OPERAND_BATCHING_DIMS, ops_int_list(1, 0), "(C10)");
    expect_broken(batch, HLO_OPERAND_BATCHING_DIMS, ops_int_list(0, 4), "(C11)");
    expect_broken(batch, HLO_SLICE_SIZES, ops_int_list(2, 1, 1, 1), "(C12)");
    expect_broken(batch, HLO_START_INDICES_BATCHING_DIMS, ops_int_list(0, 0), "(C13)");
    expect_broken(batch, HLO_START_INDICES_BATCHING_DIMS, ops_int_list(0, 3), "(C14)");
    expect_broken(batch, HLO_START_INDICES_BATCHING_DIMS, ops_int_list(0, 2), "(C15)");
    expect_broken(batch, HLO_START_INDICES_BATCHING_DIMS, ops_int_list(0), "(C16)");
    expect_broken(batch, HLO_START_INDICES_BATCHING_DIMS, ops_int_list(1, 0), "(C17)");
    expect_broken(batch, HLO_START_INDEX_MAP, ops_int_list(0), "(C18)");
    expect_broken(cube, HLO_START_INDEX_MAP, ops_int_list(1, 1), "(C18)");
    expect_broken(cube, HLO_START_INDEX_MAP, ops_int_list(1, 3), "(C19)");
    expect_broken(cube, HLO_SLICE_SIZES, ops_int_list(1, 2), "(C20)");
    expect_broken(cube, HLO_SLICE_SIZES, ops_int_list(1, 5, 2), "(C21)");
    expect_broken(cube, HLO_SLICE_SIZES, ops_int_list(0, 2, 2), "slices are empty");
}

TEST(an_empty_result_may_have_empty_slices)
{
    ops_call call = slices_of_cube(0);
    call.args[HLO_SLICE_SIZES] = ops_int_list(0, 0, 2);
    expect_result(call, test_tensor(OPS_FLOAT32, SHAPE(2, 3, 0, 2), VALUES(0)));
}

typedef struct {
    int64_t at[OPS_MAX_RANK];
    int count;
} builder;

static void insert(builder *values, int64_t place, int64_t value)
{
    memmove(&values->at[place + 1], &values->at[place], (values->count++ - place) * sizeof value);
    values->at[place] = value;
}

static void append(builder *values, int64_t value)
{
    insert(values, values->count, value);
}

static ops_ints built(const builder *values)
{
    return (ops_ints){values->at, values->count};
}

/* Gives each dim of the operand a role at random, then makes start_indices to suit. */
static ops_call random_call(int64_t extra_vectors, builder *result_shape)
{
    ops_ints shape = test_random_shape((int)test_between(0, 4), 300);
    builder slice = {}, collapsed = {}, batching = {}, map = {}, kept = {}, partners = {};
    builder indices = {}, offsets = {};
    append(&indices, extra_vectors);
    for (int dim = 0; dim < shape.count; dim++) {
        int64_t role = test_between(0, 4);
        append(&slice, role < 3 ? (role ? shape.at[dim] : test_between(1, shape.at[dim])) : 1);
        append(role < 3    ? &kept
               : role == 3 ? &collapsed
                           : &batching,
               role < 3 ? slice.at[dim] : dim);
        if (role < 4 && test_between(0, 2))
            insert(&map, test_between(0, map.count), dim);
        if (role < 4)
            continue;
        int64_t place = test_between(0, indices.count);
        insert(&indices, place, shape.at[dim]);
        for (int i = 0; i < partners.count; i++)
            partners.at[i] += partners.at[i] >= place;
        append(&partners, place);
    }
    *result_shape = indices;
    for (int i = 0; i < kept.count; i++) {
        append(&offsets, test_between(i ? offsets.at[i - 1] + 1 : 0, result_shape->count));
        insert(result_shape, offsets.at[i], kept.at[i]);
    }
    int64_t vector_dim = test_between(0, indices.count);
    if (map.count != 1 || vector_dim < indices.count)
        insert(&indices, vector_dim, map.count);
    for (int i = 0; i < partners.count; i++)
        partners.at[i] += partners.at[i] >= vector_dim;

    ops_tensor *operand = test_random_tensor(test_random_dtype(OPS_ALL_DTYPES), shape);
    ops_tensor *starts =
        test_random_indices(test_random_dtype(OPS_INTEGERS), built(&indices), -2, 12);
    return (ops_call){ops_find("stablehlo_gather"),
                      {ops_input(test_restride(operand)), ops_input(test_restride(starts)),
                       ops_int(vector_dim), list(built(&slice)), list(built(&offsets)),
                       list(built(&collapsed)), list(built(&map)), list(built(&batching)),
                       list(built(&partners))}};
}

/* The specification's formula for one element. */
static const void *source_of(const ops_value *args, const int64_t *result_index, int rank)
{
    const ops_tensor *operand = args[HLO_OPERAND].tensor, *starts = args[HLO_START_INDICES].tensor;
    int64_t vector_dim = args[HLO_INDEX_VECTOR_DIM].integer, at[OPS_MAX_RANK] = {};
    builder batch = {}, offset = {};
    for (int dim = 0; dim < rank; dim++)
        append(ops_ints_find(args[HLO_OFFSET_DIMS].ints, dim) < 0 ? &batch : &offset,
               result_index[dim]);
    insert(&batch, vector_dim, 0);

    for (int dim = 0, next = 0; dim < operand->rank; dim++) {
        int part = ops_ints_find(args[HLO_START_INDEX_MAP].ints, dim);
        int pair = ops_ints_find(args[HLO_OPERAND_BATCHING_DIMS].ints, dim);
        if (part >= 0) {
            double start;
            batch.at[vector_dim] = part;
            ops_cast(&start, OPS_FLOAT64, test_element_at(starts, batch.at), starts->dtype, 1);
            int64_t highest = operand->shape[dim] - args[HLO_SLICE_SIZES].ints.at[dim];
            at[dim] = start<0 ? 0 : start>(double) highest ? highest : (int64_t)start;
        }
        if (pair >= 0)
            at[dim] = batch.at[args[HLO_START_INDICES_BATCHING_DIMS].ints.at[pair]];
        else if (ops_ints_find(args[HLO_COLLAPSED_SLICE_DIMS].ints, dim) < 0)
            at[dim] += offset.at[next++];
    }
    return test_element_at(operand, at);
}

TEST(matches_the_specification)
{
    for (int round = 0; round < 600; round++) {
        builder shape;
        ops_call call = random_call(round % 60 ? test_between(1, 5) : 1100, &shape);
        ops_tensor *want =
            test_tensor(call.args[HLO_OPERAND].tensor->dtype, built(&shape), VALUES(0));
        for (int64_t i = 0, at[OPS_MAX_RANK]; i < ops_element_count(want); i++) {
            test_index_of(want, i, at);
            memcpy(test_element_at(want, at), source_of(call.args, at, want->rank),
                   ops_dtype_size(want->dtype));
        }
        expect_result(call, want);
    }
}
