#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tests/support/tensors.h"

/* Buffers start out dirty, so that an element left unwritten shows. */
static void *dirty(size_t size)
{
    return memset(test_alloc(size), 0x5A, size);
}

static bool try_call(ops_call *call)
{
    static ops_output outputs[OPS_MAX_OUTPUTS];
    call->outputs = outputs;
    if (!ops_infer(call))
        return false;
    for (int i = 0; i < call->output_count; i++)
        outputs[i].tensor.data = dirty(ops_byte_count(&outputs[i].tensor));
    call->scratch = dirty(call->scratch_size);
    return ops_execute(call);
}

static const ops_tensor *run_call(ops_call *call)
{
    EXPECT(try_call(call), "the call failed: %s", call->error.detail);
    ops_tensor *results = test_alloc((size_t)call->output_count * sizeof *results);
    for (int i = 0; i < call->output_count; i++) {
        results[i] = call->outputs[i].tensor;
        if (!call->free_layout)
            ops_set_row_major(&results[i]);
    }
    return results;
}

const ops_tensor *test_run(ops_call call)
{
    return run_call(&call);
}

void expect_same(const ops_tensor *got, const ops_tensor *want)
{
    EXPECT(got->dtype == want->dtype && ops_same_shape(got, want), "got %s %s, not %s %s",
           ops_dtype_name(got->dtype), ops_shape_text(got).text, ops_dtype_name(want->dtype),
           ops_shape_text(want).text);
    size_t size = ops_dtype_size(got->dtype);
    bool flat = ops_is_row_major(got) && ops_is_row_major(want);
    for (int64_t i = 0, count = ops_element_count(want); i < count; i++) {
        bool same = flat
                        ? !memcmp((char *)got->data + i * size, (char *)want->data + i * size, size)
                        : !memcmp(test_element(got, i), test_element(want, i), size);
        EXPECT(same || (isnan(test_real(got, i)) && isnan(test_real(want, i))),
               "%s %s on %s: element %s is %g, not %g", ops_dtype_name(got->dtype),
               ops_shape_text(got).text, ops_isa_name(), ops_position_text(want, i).text,
               test_real(got, i), test_real(want, i));
    }
}

void expect_results(ops_call call, const ops_tensor *const *want, int count)
{
    ops_isa best = ops_active_isa;
    for (ops_isa isa = 0; isa <= best; isa++) {
        ops_active_isa = isa;
        for (int threads = 1; threads <= 3; threads += 2) {
            ops_set_threads(threads);
            const ops_tensor *got = run_call(&call);
            EXPECT(call.output_count >= count, "only %d outputs", call.output_count);
            for (int i = 0; i < count; i++)
                expect_same(&got[i], want[i]);
            if (call.cost < OPS_PARALLEL_COST)
                break;
        }
    }
    ops_set_threads(1);
}

void expect_result(ops_call call, const ops_tensor *want)
{
    expect_results(call, &want, 1);
}

void expect_refusal(ops_call call, ops_status status, const char *words)
{
    EXPECT(!try_call(&call), "the call should have failed with \"%s\"", words);
    EXPECT(call.error.status == status && strstr(call.error.detail, words),
           "status %d and \"%s\", not %d and \"%s\"", call.error.status, call.error.detail, status,
           words);
}
