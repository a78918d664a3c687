#include "ops/indexing/mask.h"
#include "ops/shape/shape.h"

enum { INPUT };
enum { BLOCK = 1024, BLOCKS_BETWEEN_CLOCKS = 256 };

static bool infer(ops_call *call)
{
    const ops_tensor *input = call->args[INPUT].tensor;
    int64_t count = ops_element_count(input);
    ops_output *output = ops_add_output(call, OPS_INT64, 2, (int64_t[]){count, input->rank});
    if (!output)
        return false;
    output->bounded_dims = 1;
    ops_read_as(call, INPUT, OPS_BOOL);
    ops_set_cost(call, count, OPS_MASK_COST + input->rank / 2.0);
    return true;
}

/* The row of the input, along its last dim, that a position was last seen in. */
typedef struct {
    int64_t start, index[OPS_MAX_RANK];
} row;

static void move_to(row *current, const ops_tensor *input, int64_t position)
{
    int last = input->rank - 1;
    int64_t length = input->shape[last], ahead = position - current->start;
    int64_t carry = ahead < 2 * length ? 1 : ahead / length;
    current->start += carry * length;
    for (int dim = last - 1; carry; dim--) {
        int64_t sum = current->index[dim] + carry;
        carry = sum < input->shape[dim] ? 0 : sum / input->shape[dim];
        current->index[dim] = sum - carry * input->shape[dim];
    }
}

OPS_INLINE void write_indices(int64_t *restrict to, const int64_t *positions, int64_t count,
                              row *current, const ops_tensor *input, int rank)
{
    int64_t length = input->shape[rank - 1];
    for (int64_t i = 0; i < count; i++, to += rank) {
        if (positions[i] - current->start >= length)
            move_to(current, input, positions[i]);
        for (int dim = 0; dim < rank - 1; dim++) {
            to[dim] = current->index[dim];
            __asm__(""); /* or the compiler calls memcpy for these few words */
        }
        to[rank - 1] = positions[i] - current->start;
    }
}

static bool run(ops_call *call)
{
    const ops_tensor *input = call->args[INPUT].tensor;
    ops_tensor *output = &call->outputs[0].tensor;
    int64_t total = ops_element_count(input), found = 0, positions[BLOCK];
    row current = {};
    for (int64_t at = 0; at < total; at += BLOCK) {
        if ((at / BLOCK + 1) % BLOCKS_BETWEEN_CLOCKS == 0 &&
            !ops_check_deadline(call->deadline, &call->error))
            return false;
        int64_t *to = input->rank ? (int64_t *)output->data + found * input->rank : nullptr;
        int64_t count = ops_list_set(input->data, at, ops_min(at + BLOCK, total),
                                     input->rank == 1 ? to : positions);
        if (input->rank == 2)
            write_indices(to, positions, count, &current, input, 2);
        else if (input->rank > 2)
            write_indices(to, positions, count, &current, input, input->rank);
        found += count;
    }
    output->shape[0] = found;
    return true;
}

/* With no dims the result has no elements, but its length is still to be found. */
static bool check_data(ops_call *call)
{
    return call->args[INPUT].tensor->rank > 0 || run(call);
}

/* clang-format off */
const ops_op ops_op_nonzero = {
    .name = "nonzero",
    .summary = "Lists the indices of the elements that are not zero, one to a row.",
    .example = OPS_EXAMPLE({"inputs": {"input": [[0, 5], [7, 0]]}}),
    .args = {[INPUT] = {OPS_ANY_TENSOR("input")}},
    .outputs = {"output"},
    .infer = infer,
    .run = run,
    .check_data = check_data,
};
/* clang-format on */
