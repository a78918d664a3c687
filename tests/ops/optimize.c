#include "ops/graph/optimize.h"

#include "tests/ops/linalg/whole.h"

enum { X, STORED, WEIGHT, PRODUCT, SUM, Y, SLOTS };
enum { WIDTH = 64, WEIGHT_BYTES = WIDTH * WIDTH * sizeof(float) };

/* Counts what is held, and refuses one request. */
typedef struct {
    ops_memory memory;
    size_t held;
    int until_refusal;
} budget;

static void *take(ops_memory *memory, size_t *size, ops_error *error)
{
    budget *self = (budget *)memory;
    if (--self->until_refusal == 0) {
        ops_error_set(error, OPS_NO_MEMORY, nullptr, "refused");
        return nullptr;
    }
    self->held += *size;
    return ops_heap.take(nullptr, size, error);
}

static void give(ops_memory *memory, void *block, size_t size)
{
    ((budget *)memory)->held -= size;
    ops_heap.give(nullptr, block, size);
}

typedef struct {
    ops_slot slots[SLOTS];
    ops_node nodes[4];
    ops_graph graph;
    ops_plan plain;
    ops_arena arena;
    void *input;
} layer;

/* relu(x + x @ transpose(stored)) */
static layer *plan_layer(const ops_tensor *stored, int64_t rows)
{
    static int slots[] = {X, STORED, WEIGHT, PRODUCT, SUM, Y};
    ops_tensor *x = test_whole_tensor(OPS_FLOAT32, SHAPE(rows, WIDTH));
    layer *made = test_alloc(sizeof *made);
    *made = (layer){
        .slots = {{"x", OPS_SLOT_INPUT, ops_tensor_of(OPS_FLOAT32, 2, x->shape, nullptr)},
                  {"stored", OPS_SLOT_CONSTANT, *stored}},
        .nodes =
            {{ops_find("transpose"), {ops_int(STORED), ops_int(0), ops_int(1)}, slots + WEIGHT, 1},
             {ops_find("mm"), {ops_int(X), ops_int(WEIGHT)}, slots + PRODUCT, 1},
             {ops_find("add"), {ops_int(X), ops_int(PRODUCT)}, slots + SUM, 1},
             {ops_find("relu"), {ops_int(SUM)}, slots + Y, 1}},
        .graph = {made->slots, made->nodes, slots + Y, SLOTS, 4, 1},
        .arena = {&ops_heap},
        .input = x->data,
    };
    for (int slot = WEIGHT; slot < SLOTS; slot++)
        made->slots[slot] = (ops_slot){"computed", OPS_SLOT_COMPUTED};
    ops_error error;
    EXPECT(ops_plan_graph(&made->plain, &made->graph, &made->arena, &error), "%s", error.detail);
    return made;
}

static ops_tensor result_of(layer *source, const ops_plan *plan)
{
    ops_result result = plan->results[0];
    ops_error error;
    EXPECT(ops_run_plan(plan, &(ops_graph_run){&source->input, &result, &source->arena}, &error),
           "%s", error.detail);
    return result.tensor;
}

static void expect_plain_result(layer *source, const ops_optimized *optimized)
{
    ops_tensor got = result_of(source, &optimized->plan), want = result_of(source, &source->plain);
    expect_same(&got, &want);
}

TEST(a_layer_becomes_one_node_whose_weights_are_packed_once)
{
    budget packing = {{take, give}};
    ops_packer packer = OPS_PACKER(&packing.memory);
    const ops_tensor *stored = test_whole_tensor(OPS_FLOAT32, SHAPE(WIDTH, WIDTH));
    layer *layers[] = {plan_layer(stored, 24), plan_layer(stored, 48)};
    ops_optimized optimized[2];
    for (int i = 0; i < 2; i++) {
        ops_error error;
        ck_assert(
            ops_optimize(&optimized[i], &layers[i]->plain, &packer, &layers[i]->arena, &error));
        ck_assert_int_eq(optimized[i].graph.node_count, 1);
        ck_assert_int_eq(optimized[i].origins[0], 1);
    }
#ifdef __x86_64__ /* elsewhere oneDNN may have no kernel that packs */
    ck_assert(packing.held > WEIGHT_BYTES && packing.held < 2 * WEIGHT_BYTES);
#endif
    for (int i = 0; i < 2; i++) {
        expect_plain_result(layers[i], &optimized[i]);
        ops_plan_release(&optimized[i].plan);
        ops_arena_clear(&layers[i]->arena);
    }
    ck_assert_int_eq(packing.held, 0);
}

TEST(optimizing_fails_cleanly_at_each_allocation)
{
    layer *source = plan_layer(test_whole_tensor(OPS_FLOAT32, SHAPE(WIDTH, WIDTH)), 24);
    budget memory = {{take, give}};
    for (int refused = 1; memory.until_refusal <= 0; refused++) {
        memory.until_refusal = refused;
        ops_packer packer = OPS_PACKER(&memory.memory);
        ops_arena arena = {&memory.memory};
        ops_optimized optimized;
        ops_error error;
        if (ops_optimize(&optimized, &source->plain, &packer, &arena, &error)) {
            expect_plain_result(source, &optimized);
            ops_plan_release(&optimized.plan);
        } else {
            ck_assert_int_eq(error.status, OPS_NO_MEMORY);
        }
        ops_arena_clear(&arena);
        ck_assert_int_eq(memory.held, 0);
    }
    ops_arena_clear(&source->arena);
}
