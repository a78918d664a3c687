/* What the fuzzers share. Each other file here is one fuzzer, and defines the first two. */
#pragma once

#include "tests/api/samples.h"

void fuzz_one(api_bytes input);
/* Makes seeds from an op's example, through fuzz_add_seed. */
void fuzz_seed(const ops_op *op, ops_arena *arena);

enum { FUZZ_MEMORY = 8 << 20 };

/* An input is a byte of flags, then lines, then the rest. A seed is this text and then `rest`. */
[[gnu::format(printf, 3, 4)]] void fuzz_add_seed(unsigned flags, api_bytes rest, const char *format,
                                                 ...);

/* Each takes from the front of the input; past its end there are zeros and empty lines. */
uint8_t fuzz_byte(api_bytes *input);
api_bytes fuzz_line(api_bytes *input);

/* A line, "op?query". The texts last until the next call. */
void fuzz_target(api_bytes *input, test_request *request);

/* A mutation seldom gets a length right, so a safetensors file is given as its header, a newline
 * and its data. These convert; the file lasts until the next call. */
api_bytes fuzz_unframe(api_bytes file, ops_arena *arena);
api_bytes fuzz_frame(api_bytes input);

/* Answers within FUZZ_MEMORY and a short deadline, and checks that the reply is well formed. */
test_reply fuzz_serve(test_request *request);

#define fuzz_expect(condition, ...) ((condition) ? (void)0 : fuzz_fail(__VA_ARGS__))
[[noreturn, gnu::format(printf, 1, 2)]] void fuzz_fail(const char *format, ...);
