#include "server/drivers/arm/lower/node.h"

enum { CONDITION, INPUT, OTHER, OPERAND_COUNT };

/* The operands' shapes with neighbouring dims that broadcast alike made one. Gives the rank. */
static int merge_dims(const ops_tensor *result, const ops_tensor *const *operands,
                      int64_t shapes[][OPS_MAX_RANK])
{
    int rank = 0;
    unsigned last_pattern = 0;
    for (int k = 0; k < OPERAND_COUNT; k++)
        for (int dim = 0; dim < OPS_MAX_RANK; dim++)
            shapes[k][dim] = 1;

    for (int dim = 0; dim < result->rank; dim++) {
        unsigned pattern = 0; /* a bit for each operand that spans the dim */
        for (int k = 0; k < OPERAND_COUNT; k++) {
            int own = dim - (result->rank - operands[k]->rank);
            pattern |= (unsigned)(own >= 0 && operands[k]->shape[own] > 1) << k;
        }
        if (!pattern)
            continue;
        rank += pattern != last_pattern;
        last_pattern = pattern;
        for (int k = 0; k < OPERAND_COUNT; k++)
            if (pattern >> k & 1)
                shapes[k][rank - 1] *= result->shape[dim];
    }
    return rank ? rank : 1;
}

bool lower_where(lower_node *node)
{
    static const char *const names[OPERAND_COUNT] = {"condition", "input", "other"};
    tosa_program *tosa = node->tosa;
    const ops_tensor *result = &node->call->outputs[0].tensor;
    const ops_tensor *operands[OPERAND_COUNT];
    for (int k = 0; k < OPERAND_COUNT; k++)
        operands[k] = lower_arg(node, names[k])->tensor;

    tosa_value *values[OPERAND_COUNT];
    if (operands[CONDITION]->dtype == OPS_BOOL) {
        values[CONDITION] = lower_operand(node, names[CONDITION], OPS_BOOL);
    } else {
        tosa_value *numbers = lower_positions(node, names[CONDITION], false);
        values[CONDITION] = tosa_binary(tosa, TOSA_GREATER, numbers, tosa_scalar(tosa, numbers, 0));
    }
    values[INPUT] = lower_operand(node, names[INPUT], result->dtype);
    values[OTHER] = lower_operand(node, names[OTHER], result->dtype);

    int64_t shapes[OPERAND_COUNT][OPS_MAX_RANK];
    int rank = merge_dims(result, operands, shapes);
    /* With nothing to broadcast, the shape that the operands came in spares the reshapes. */
    bool all_alike = ops_same_shape(operands[CONDITION], operands[INPUT]) &&
                     ops_same_shape(operands[CONDITION], operands[OTHER]);
    ops_ints shared = tosa_dims(values[INPUT]);
    for (int k = 0; k < OPERAND_COUNT; k++)
        values[k] = tosa_reshape(tosa, values[k], all_alike ? shared : (ops_ints){shapes[k], rank});
    node->outputs[0] = tosa_select(tosa, values[CONDITION], values[INPUT], values[OTHER]);
    return true;
}
