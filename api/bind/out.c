/* A request's `out`: the buffer that its caller would have given the C library. */
#include "api/bind/args.h"
#include "api/json/text.h"
#include "ops/core/kernel.h"

static const ops_arg dynamism_arg = {"dynamism", OPS_ARG_CHOICE,
                                     OPS_CHOICES("static", "bound", "unbound")};

/* What is not stated is taken to be as the result's. */
static bool read_out(api_exchange *exchange, const cJSON *out, ops_buffer *buffer)
{
    static const char *const keys[] = {"dtype", "shape", "dynamism", nullptr};
    api_problem *problem = &exchange->problem;
    ops_tensor *tensor = &buffer->tensor;
    const cJSON *dtype = api_json_get(out, "dtype"), *shape = api_json_get(out, "shape");
    const cJSON *dynamism = api_json_get(out, "dynamism");
    if (!api_json_check_keys(out, keys, "/out", problem) ||
        (dtype && !api_json_read_dtype(dtype, "/out/dtype", &tensor->dtype, problem)) ||
        (shape && !api_json_read_shape(shape, "/out/shape", tensor, problem)))
        return false;
    ops_value choice = {};
    if (dynamism &&
        !api_read_param(&(api_scope){exchange->arena, problem}, &dynamism_arg, dynamism, &choice))
        return api_place_problem(problem, "/out/dynamism");
    buffer->dynamism = (ops_dynamism)choice.choice;
    ops_error error;
    return ops_check_shape(tensor->dtype, tensor->rank, tensor->shape, "out", &error) ||
           api_fail_with(problem, &error, "/out/shape");
}

static bool check_out(api_exchange *exchange, const ops_result *result, bool is_settled)
{
    const cJSON *out = api_json_get(exchange->call->request, "out");
    if (!out || !exchange->call->plan->result_count || (result->deferred && !is_settled))
        return true;
    ops_buffer buffer = {.tensor = result->tensor};
    if (!read_out(exchange, out, &buffer))
        return false;
    ops_dynamism dynamism = is_settled || !result->bounded_dims ? buffer.dynamism : OPS_UNBOUND;
    ops_error error;
    return ops_check_buffer(&result->tensor, &buffer.tensor, dynamism, &error) ||
           api_fail_with(&exchange->problem, &error, "/out");
}

bool api_check_out(api_exchange *exchange)
{
    return check_out(exchange, exchange->call->plan->results, false);
}

bool api_check_settled_out(api_exchange *exchange)
{
    return check_out(exchange, exchange->call->results, true);
}
