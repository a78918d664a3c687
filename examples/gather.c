/* torch.gather from C:  cc gather.c $(pkg-config --cflags --libs opserve) */
#include <stdio.h>

#include <opserve.h>

int main(void)
{
    const int64_t shape[] = {2, 2};
    float values[] = {1, 2, 3, 4}, picked[4];
    int64_t positions[] = {0, 0, 1, 0};
    ops_tensor input = ops_tensor_of(OPS_FLOAT32, 2, shape, values);
    ops_tensor index = ops_tensor_of(OPS_INT64, 2, shape, positions);
    ops_buffer out = {.tensor = ops_tensor_of(OPS_FLOAT32, 2, shape, picked)};

    ops_call call = {.op = ops_find("gather"),
                     .args = {ops_input(&input), ops_int(1), ops_input(&index)}};
    if (!ops_run(&call, &out, 1)) {
        fprintf(stderr, "%s\n", call.error.detail);
        return 1;
    }
    printf("%g %g %g %g\n", picked[0], picked[1], picked[2], picked[3]);
    return 0;
}
