/* A whole driver, to copy from. Its "device" is libopserve on the CPU, made to refuse what a small
 * NPU would.
 *
 *     opserve --driver exec:build/opserve-driver-example
 *     opserve --check-driver exec:build/opserve-driver-example
 */
#include "server/drivers/common/driver.h"

enum { MAX_RANK = 4 };

static int describe(const driver_backend **backends)
{
    static const driver_backend example = {
        .name = "example",
        .device = "libopserve on the CPU",
        .emulated = true,
        .tools = {{"libopserve", OPS_VERSION}},
    };
    *backends = &example;
    return 1;
}

static bool supports(const driver_job *job, int node, driver_error *error)
{
    const ops_call *call = ops_plan_call(job->plan, node);
    const ops_tensor *output = &call->outputs[0].tensor;
    if (output->dtype == OPS_FLOAT64)
        return driver_fail(error, DRIVER_CANNOT, "the device has no float64");
    if (output->rank > MAX_RANK)
        return driver_fail(error, DRIVER_NOT_LOWERED, "%s of rank %d", call->op->name,
                           output->rank);
    return true;
}

/* A real driver would hand the graph to a compiler in `compile`, and run that program here. */
static bool run(const driver_job *job, const driver_program *, const driver_run *buffers,
                driver_error *error)
{
    ops_graph_run on_cpu = {buffers->inputs, buffers->results, buffers->arena};
    ops_error why;
    return ops_run_plan(job->plan, &on_cpu, &why) ||
           driver_fail(error, DRIVER_FAILED, "%s", why.detail);
}

int main(void)
{
    return driver_main(&(driver){.describe = describe, .supports = supports, .run = run});
}
