/* Writes every float32 and reads it back: as float32 by our reader, as float64 by our reader and
 * then narrowed, and one in SAMPLED also by strtod. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "api/json/data.h"
#include "api/number/lists.h"
#include "ops/core/half.h"

enum { BATCH = 4096, SAMPLED = 61, MOST_SHOWN = 20 };

static bool same(float got, float want)
{
    return ops_float_bits(got) == ops_float_bits(want) || (isnan(got) && isnan(want));
}

static bool read_back(const api_lifted *array, ops_dtype dtype, void *values)
{
    api_data_job job = {.array = array, .dtype = dtype, .values = values};
    return api_read_data(&job) == API_DATA_READ;
}

static int count_faults(uint32_t first)
{
    uint32_t bits[BATCH];
    float narrow[BATCH];
    double wide[BATCH];
    char text[BATCH * 20 + API_BODY_PADDING] = "[";
    for (uint32_t i = 0; i < BATCH; i++)
        bits[i] = first + i;
    char *end = api_write_list(text + 1, bits, OPS_FLOAT32, BATCH);
    end[-1] = ']';
    api_lifted array = {.begin = text, .end = end, .rank = 1, .shape = {BATCH}, .count = BATCH};
    if (!read_back(&array, OPS_FLOAT32, narrow) || !read_back(&array, OPS_FLOAT64, wide)) {
        printf("the batch from %08" PRIX32 " cannot be read\n", first);
        return BATCH;
    }

    int faults = 0;
    for (int i = 0; i < BATCH; i++) {
        float want = ops_float_from_bits(bits[i]);
        bool agrees = bits[i] % SAMPLED || !isfinite(want) ||
                      strtod(api_text_of_element(&want, OPS_FLOAT32).text, nullptr) == wide[i];
        if (!(agrees && same(narrow[i], want) && same((float)wide[i], want)) &&
            faults++ < MOST_SHOWN)
            printf("%08" PRIX32 " is written %s, and read as %a and %a\n", bits[i],
                   api_text_of_element(&want, OPS_FLOAT32).text, narrow[i], wide[i]);
    }
    return faults;
}

int main(void)
{
    int64_t faults = 0;
#pragma omp parallel for schedule(dynamic, 256) reduction(+ : faults)
    for (int64_t first = 0; first <= UINT32_MAX; first += BATCH)
        faults += count_faults((uint32_t)first);
    printf("%" PRId64 " of 2^32 float32 values changed\n", faults);
    return faults ? EXIT_FAILURE : EXIT_SUCCESS;
}
