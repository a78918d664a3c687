/* Every op's arguments. The input's bytes choose changes to the op's example, so that most calls
 * get as far as a kernel; zeros change nothing. Each call runs twice, in memory that holds
 * different bytes, to show up a result that was never written. */
#include <stdio.h>
#include <string.h>

#include "api/json/tensor.h"
#include "ops/core/kernel.h"
#include "tests/fuzz/fuzz.h"

enum { MOST_ELEMENTS = 4096, RESIZED = 7 };

typedef struct {
    api_bytes input;
    ops_arena *arena;
    /* Changes to all inputs together, which keep them fit for each other. */
    int64_t sizes[RESIZED];
    int float_dtype; /* or -1 */
} chooser;

void fuzz_seed(const ops_op *op, ops_arena *)
{
    static const char unchanged[48];
    fuzz_add_seed(0, (api_bytes){unchanged, sizeof unchanged}, "%s\n", op->name);
}

static int choose(chooser *self, int count)
{
    return count ? fuzz_byte(&self->input) % count : 0;
}

static int64_t choose_integer(chooser *self)
{
    static const int64_t edges[] = {
        INT64_MAX,         INT64_MIN, INT64_MAX - 1, INT64_MIN + 1,
        INT64_MAX / 2 + 1, 1LL << 32, INT32_MAX,     INT32_MIN,
        1LL << 31,         1LL << 40, 65536,         1000,
        -(1LL << 32),      255,       256,           257,
    };
    int byte = fuzz_byte(&self->input);
    return byte < 128   ? byte % 8
           : byte < 160 ? 127 - byte
           : byte < 240 ? byte - 152
                        : edges[byte - 240];
}

static double choose_real(chooser *self)
{
    static const double edges[] = {__builtin_nan(""),
                                   __builtin_inf(),
                                   -__builtin_inf(),
                                   -0.0,
                                   1e300,
                                   -3e38,
                                   1e-40,
                                   0.5,
                                   -1.5,
                                   1e-3};
    int kind = choose(self, 2 * OPS_LENGTH(edges));
    return kind < OPS_LENGTH(edges) ? (double)choose_integer(self) / (kind + 1)
                                    : edges[kind - OPS_LENGTH(edges)];
}

static void add_scalar(chooser *self, cJSON *parent, const char *key)
{
    int kind = choose(self, 3);
    if (kind == 0)
        api_json_add_int64(parent, key, choose_integer(self));
    else if (kind == 1)
        api_json_add_double(parent, key, choose_real(self));
    else
        cJSON_AddBoolToObject(parent, key, choose(self, 2));
}

/* ---- Inputs ---- */

static void reshape(chooser *self, ops_tensor *tensor)
{
    for (int dim = 0; dim < tensor->rank; dim++)
        if (tensor->shape[dim] < RESIZED)
            tensor->shape[dim] = self->sizes[tensor->shape[dim]];
    for (int edits = choose(self, 4); edits > 0; edits--) {
        int edit = choose(self, 4);
        if (edit == 0 && tensor->rank)
            memmove(tensor->shape, tensor->shape + 1, (size_t)--tensor->rank * sizeof(int64_t));
        else if (edit == 1 && tensor->rank < OPS_MAX_RANK)
            tensor->shape[tensor->rank++] = choose(self, 4);
        else if (edit == 2)
            for (int rank = choose(self, OPS_MAX_RANK + 1); tensor->rank < rank;)
                tensor->shape[tensor->rank++] = 1;
        else if (tensor->rank)
            tensor->shape[choose(self, tensor->rank)] = choose_integer(self) & INT64_MAX;
    }
    if (ops_shape_product(tensor, 0, tensor->rank) > MOST_ELEMENTS)
        tensor->shape[choose(self, tensor->rank)] = 0;
}

/* The example's values over and over, with a few others among them. */
static void refill(chooser *self, ops_tensor *tensor, const ops_tensor *example)
{
    int64_t count = ops_shape_product(tensor, 0, tensor->rank), given = ops_element_count(example);
    size_t size = ops_dtype_size(tensor->dtype);
    char *data = tensor->data = ops_arena_zeroed(self->arena, (size_t)count, size);
    for (int64_t done = 0; given && done < count; done += given)
        ops_cast(data + (size_t)done * size, tensor->dtype, example->data, example->dtype,
                 ops_min(given, count - done));
    for (int edits = choose(self, 4); count && edits > 0; edits--) {
        char *element = data + (size_t)(choose(self, 256) * 17 % count) * size;
        if (ops_dtype_in(tensor->dtype, OPS_FLOATS))
            ops_cast(element, tensor->dtype, &(double){choose_real(self)}, OPS_FLOAT64, 1);
        else
            ops_cast(element, tensor->dtype, &(int64_t){choose_integer(self)}, OPS_INT64, 1);
    }
}

static void add_tensor(chooser *self, cJSON *inputs, const char *name, const ops_tensor *example)
{
    ops_tensor tensor = *example;
    int dtype = choose(self, 2 * OPS_DTYPE_COUNT) - OPS_DTYPE_COUNT;
    if (dtype < 0 && ops_dtype_in(tensor.dtype, OPS_FLOATS))
        dtype = self->float_dtype;
    tensor.dtype = dtype < 0 ? tensor.dtype : (ops_dtype)dtype;
    reshape(self, &tensor);
    refill(self, &tensor, example);

    api_writer writer = {.exchange = &(api_exchange){.arena = self->arena}};
    api_write_data(&writer, &tensor);
    api_write_bytes(&writer, "", 1);
    cJSON *json = api_json_add_object(inputs, name);
    api_json_add_text(json, "dtype", ops_dtype_name(tensor.dtype));
    api_json_add_shape(json, "shape", &tensor, 0);
    cJSON_AddRawToObject(json, "data", writer.start);
}

static void add_inputs(chooser *self, cJSON *inputs, const api_call *example)
{
    enum { KEEP, SCALAR = 14, DROP };
    for (int i = 0; i < example->input_count; i++) {
        const api_input *input = &example->inputs[i];
        int change = choose(self, DROP + 1);
        if (change == KEEP && input->tensor.is_scalar)
            cJSON_AddItemToObject(inputs, input->name, cJSON_Duplicate(input->json, false));
        else if (change == SCALAR)
            add_scalar(self, inputs, input->name);
        else if (change != DROP)
            add_tensor(self, inputs, input->name, &input->tensor);
    }
    for (const ops_arg *arg = example->op->args; arg->name && example->input_count; arg++) {
        if (!ops_is_input(arg) || !choose(self, 2))
            continue;
        char name[64];
        snprintf(name, sizeof name, arg->kind == OPS_ARG_TENSORS ? "%s.%d" : "%s", arg->name,
                 choose(self, 5));
        if (!cJSON_HasObjectItem(inputs, name))
            add_tensor(self, inputs, name,
                       &example->inputs[choose(self, example->input_count)].tensor);
    }
}

/* ---- Params ---- */

static void add_list(chooser *self, cJSON *params, const ops_arg *arg)
{
    cJSON *list = cJSON_AddArrayToObject(params, arg->name);
    int count = choose(self, 64);
    for (count = count < 60 ? count % 5 : count - 45; count > 0; count--)
        if (arg->kind == OPS_ARG_INTS)
            api_json_add_int64(list, nullptr, choose_integer(self));
        else
            api_json_add_double(list, nullptr, choose_real(self));
}

static void add_param(chooser *self, cJSON *params, const ops_arg *arg)
{
    int choices = 0;
    switch (arg->kind) {
    case OPS_ARG_INT:
        api_json_add_int64(params, arg->name, choose_integer(self));
        break;
    case OPS_ARG_REAL:
        api_json_add_double(params, arg->name, choose_real(self));
        break;
    case OPS_ARG_SCALAR:
        add_scalar(self, params, arg->name);
        break;
    case OPS_ARG_FLAG:
        cJSON_AddBoolToObject(params, arg->name, choose(self, 2));
        break;
    case OPS_ARG_CHOICE:
        while (arg->choices[++choices])
            ;
        api_json_add_text(params, arg->name, arg->choices[choose(self, choices)]);
        break;
    case OPS_ARG_DTYPE:
        api_json_add_text(params, arg->name, ops_dtype_name(choose(self, OPS_DTYPE_COUNT)));
        break;
    default:
        add_list(self, params, arg);
    }
}

static void add_params(chooser *self, cJSON *params, const api_call *example)
{
    enum { KEEP, ELEMENT, DROP, NEW };
    for (const ops_arg *arg = example->op->args; arg->name; arg++) {
        if (ops_is_input(arg))
            continue;
        const cJSON *given = api_json_get(api_json_get(example->request, "params"), arg->name);
        int change = choose(self, NEW + 1), length = cJSON_GetArraySize(given);
        if (change == NEW || (change == ELEMENT && !length)) {
            add_param(self, params, arg);
        } else if (change != DROP && given) {
            cJSON *copy = cJSON_Duplicate(given, true);
            cJSON_AddItemToObject(params, arg->name, copy);
            if (change == ELEMENT) {
                cJSON *item =
                    api_json_add_int64(cJSON_CreateArray(), nullptr, choose_integer(self));
                cJSON_ReplaceItemInArray(copy, choose(self, length), cJSON_Duplicate(item, false));
            }
        }
    }
}

/* ---- The call ---- */

static api_bytes make_body(api_bytes input, const ops_op *op, ops_arena *arena)
{
    chooser self = {input, arena};
    for (int size = 0; size < RESIZED; size++)
        self.sizes[size] = (size + choose(&self, 72)) % 72;
    self.float_dtype = choose(&self, OPS_DTYPE_COUNT + 1) - 1;
    api_json_use_arena(arena);
    const api_call *example = test_bound_example(op, arena);
    cJSON *body = cJSON_CreateObject();
    add_params(&self, api_json_add_object(body, "params"), example);
    add_inputs(&self, api_json_add_object(body, "inputs"), example);
    api_json_use_arena(nullptr);
    return api_json_print(body, arena);
}

void fuzz_one(api_bytes input)
{
    unsigned flags = fuzz_byte(&input);
    test_request request = {api_run_op};
    fuzz_target(&input, &request);
    const ops_op *op = ops_find(request.name);
    if (!op)
        return;
    ops_arena arena = {.memory = &ops_heap};
    request.body = make_body(input, op, &arena);
    ops_isa best = ops_active_isa;
    ops_active_isa = (ops_isa)(best - flags % (best + 1));

    test_reply first = fuzz_serve(&request);
    const char *answer = ops_arena_text(&arena, first.body.data, first.body.size);
    request.fill = 0xD7;
    test_reply second = first.status == 200 ? fuzz_serve(&request) : first;
    fuzz_expect(second.status == 504 || strcmp(answer, second.body.data) == 0,
                "%s answers differently in other memory:\n%.2000s\n%.600s\n%.600s", op->name,
                request.body.data, answer, second.body.data);
    ops_active_isa = best;
    ops_arena_clear(&arena);
}
