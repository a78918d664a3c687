/* The number readers against strtod and each other, and the writers against the readers. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "api/number/decimal.h"
#include "api/number/lists.h"
#include "ops/core/dtype.h"
#include "tests/fuzz/fuzz.h"

enum { LONGEST = 1000 };

void fuzz_seed(const ops_op *op, ops_arena *)
{
    for (const char *at = op->example; *(at += strcspn(at, "-0123456789"));) {
        size_t length = strspn(at, "-0123456789.e");
        fuzz_add_seed(0, (api_bytes){at, length}, "%s", "");
        at += length;
    }
}

static bool read_generally(const char *text, const char *end, ops_dtype dtype, uint64_t *bits)
{
    api_decimal decimal;
    *bits = 0;
    bool is_read = api_scan_decimal(text, end, &decimal) == end &&
                   api_decimal_to_element(&decimal, dtype, bits);
    *bits &= UINT64_MAX >> (64 - 8 * ops_dtype_size(dtype));
    return is_read;
}

static void check_fast_readers(const char *text, ops_dtype dtype)
{
    ops_isa best = ops_active_isa;
    for (int isa = 0; isa <= (int)best; isa++) {
        ops_active_isa = (ops_isa)isa;
        uint64_t fast = 0, general;
        api_list list = {text, &fast, dtype, 1, 1, 1};
        if (OPS_PICK_LOOPS(api_readers)->of[dtype](&list))
            fuzz_expect(read_generally(text, list.at, dtype, &general) && fast == general,
                        "readers differ on %s as %s", text, ops_dtype_name(dtype));
    }
}

/* Enough elements come before and after the text for it to fall in a run. */
static void check_integer_runs(api_bytes middle, ops_dtype dtype)
{
    static const char plain[] = "1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,";
    char text[LONGEST + 2 * sizeof plain + 2 + API_BODY_PADDING] = "";
    char *end = stpcpy(
        stpcpy(stpcpy(mempcpy(stpcpy(text, plain), middle.data, middle.size), ","), plain), "0]");
    uint64_t values[OPS_ISA_COUNT][LONGEST] = {};
    api_list lists[OPS_ISA_COUNT];
    ops_isa best = ops_active_isa;
    for (int isa = 0; isa <= (int)best; isa++) {
        ops_active_isa = (ops_isa)isa;
        lists[isa] = (api_list){text, values[isa], dtype, LONGEST, LONGEST, LONGEST, end};
        OPS_PICK_LOOPS(api_readers)->of[dtype](&lists[isa]);
        fuzz_expect(lists[isa].at == lists[0].at && !memcmp(values[isa], values[0], sizeof *values),
                    "runs differ on %s as %s", text, ops_dtype_name(dtype));
    }
}

static void check_against_libc(const char *text, const char *end, ops_dtype dtype)
{
    union {
        uint64_t bits;
        float float32;
        double float64;
    } want = {};
    bool is_finite = dtype == OPS_FLOAT32 ? isfinite(want.float32 = strtof(text, nullptr))
                                          : isfinite(want.float64 = strtod(text, nullptr));
    uint64_t bits;
    bool is_read = read_generally(text, end, dtype, &bits);
    fuzz_expect(is_read == is_finite && (!is_read || bits == want.bits), "%s is misread as %s",
                text, ops_dtype_name(dtype));
}

static void check_round_trip(uint64_t bits, ops_dtype dtype)
{
    api_element_text written = api_text_of_element(&bits, dtype);
    const char *end = written.text + strlen(written.text);
    uint64_t again;
    fuzz_expect(read_generally(written.text, end, dtype, &again) && again == bits &&
                    strlen(written.text) < api_longest_element(dtype),
                "%llx as %s is written %s", (unsigned long long)bits, ops_dtype_name(dtype),
                written.text);
}

void fuzz_one(api_bytes input)
{
    fuzz_byte(&input);
    if (input.size > LONGEST)
        return;
    char text[LONGEST + 1 + API_BODY_PADDING] = "";
    char *end = mempcpy(text, input.data, input.size);
    *end = ']';
    if (api_scan_decimal(text, end, &(api_decimal){}) == end) {
        check_against_libc(text, end, OPS_FLOAT32);
        check_against_libc(text, end, OPS_FLOAT64);
    }
    for (ops_dtype dtype = OPS_UINT8; dtype < OPS_DTYPE_COUNT; dtype++) {
        check_fast_readers(text, dtype);
        if (ops_dtype_in(dtype, OPS_INTEGERS))
            check_integer_runs(input, dtype);
        uint64_t bits;
        if (read_generally(text, end, dtype, &bits))
            check_round_trip(bits, dtype);
    }
}
