/* Binary requests, and the headers that choose a format. */
#include "api/safetensors/safetensors.h"

#include <string.h>

#include "tests/fuzz/fuzz.h"

enum { UNFRAMED = 1, PLAN = 2 };

void fuzz_seed(const ops_op *op, ops_arena *arena)
{
    api_bytes file = test_sample(op, TEST_SAFETENSORS, arena).body;
    fuzz_add_seed(0, file, "%s\n*/*\n", op->name);
    fuzz_add_seed(UNFRAMED, fuzz_unframe(file, arena), "%s\napplication/json;q=0.9, */*;q=0.1\n",
                  op->name);
}

void fuzz_one(api_bytes input)
{
    unsigned flags = fuzz_byte(&input);
    test_request request = {flags & PLAN ? api_plan_op : api_run_op};
    request.content_type = API_SAFETENSORS_TYPE;
    fuzz_target(&input, &request);
    api_bytes accept = fuzz_line(&input);
    char text[128] = "";
    request.accept = memcpy(text, accept.data, accept.size < sizeof text ? accept.size : 0);
    request.body = flags & UNFRAMED ? fuzz_frame(input) : input;
    fuzz_serve(&request);
}
