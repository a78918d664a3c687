/* Compressed bodies. */
#include <string.h>
#include <zlib.h>

#include "tests/fuzz/fuzz.h"

enum { GZIP, DEFLATE };

void fuzz_seed(const ops_op *op, ops_arena *arena)
{
    fuzz_add_seed(GZIP, test_sample(op, TEST_GZIP, arena).body, "%s\n", op->name);
    uLongf size = compressBound(strlen(op->example));
    char *packed = ops_arena_alloc(arena, size);
    compress((Bytef *)packed, &size, (const Bytef *)op->example, strlen(op->example));
    fuzz_add_seed(DEFLATE, (api_bytes){packed, size}, "%s\n", op->name);
}

void fuzz_one(api_bytes input)
{
    static const char *const encodings[] = {"gzip", "deflate", "identity", "br"};
    test_request request = {api_run_op, .content_encoding = encodings[fuzz_byte(&input) % 4]};
    fuzz_target(&input, &request);
    request.body = input;
    fuzz_serve(&request);
}
