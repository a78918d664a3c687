/* The Open Inference Protocol. The JSON is the first line, and raw tensors follow it. */

#include "tests/fuzz/fuzz.h"

enum { HAS_LENGTH = 1 };

void fuzz_seed(const ops_op *op, ops_arena *arena)
{
    fuzz_add_seed(0, test_sample(op, TEST_V2_JSON, arena).body, "%s\n", op->name);
    test_request binary = test_sample(op, TEST_V2_BINARY, arena);
    api_bytes raw = {binary.body.data + binary.json_length, binary.body.size - binary.json_length};
    fuzz_add_seed(HAS_LENGTH, raw, "%s\n%.*s\n", op->name, (int)binary.json_length,
                  binary.body.data);
}

void fuzz_one(api_bytes input)
{
    unsigned flags = fuzz_byte(&input);
    test_request request = {api_v2_infer};
    fuzz_target(&input, &request);
    request.body = input;
    if (flags & HAS_LENGTH) {
        fuzz_line(&input);
        request.json_length = request.body.size - input.size + flags / 128;
    }
    fuzz_serve(&request);
}
