#include "api/json/data.h"

#include <math.h>
#include <stdio.h>

#include "api/number/decimal.h"
#include "api/number/lists.h"
#include "api/number/words.h"
#include "ops/core/dtype.h"
#include "ops/core/parallel.h"
#include "ops/core/tensor.h"

enum { BETWEEN_CLOCKS = 1 << 16 }; /* elements */

typedef struct {
    api_data_job *job;
    api_list_reader *read_usual;
    const char *at;
    char *next;
    size_t element_size;
    int64_t until_clock;
} walker;

/* ---- Elements that the fast readers pass on ---- */

static api_data_outcome convert_special(const api_data_job *job, double value, uint64_t *bits)
{
    if (!ops_dtype_in(job->dtype, OPS_FLOATS))
        return job->is_inferred ? API_DATA_OF_WIDER_KIND : API_DATA_DOES_NOT_FIT;
    static const uint64_t infinities[OPS_DTYPE_COUNT] = {
        [OPS_FLOAT16] = 0x7C00,
        [OPS_BFLOAT16] = 0x7F80,
        [OPS_FLOAT32] = 0x7F800000,
        [OPS_FLOAT64] = 0x7FF0000000000000,
    };
    uint64_t infinity = infinities[job->dtype];
    uint64_t sign = (uint64_t)(value < 0) << (8 * ops_dtype_size(job->dtype) - 1);
    *bits = isnan(value) ? infinity | infinity >> 1 : infinity | sign;
    return API_DATA_READ;
}

/* Whether an integer that is within float32's or float64's range is one of its values. */
static bool holds_integer(ops_dtype dtype, const api_decimal *integer, uint64_t bits)
{
    if (!integer->exponent) {
        uint64_t odd_part = integer->digits >> __builtin_ctzll(integer->digits | 1ULL << 63);
        return !(odd_part >> (dtype == OPS_FLOAT32 ? __FLT_MANT_DIG__ : __DBL_MANT_DIG__));
    }
    union {
        uint64_t bits;
        float float32;
        double float64;
    } held = {bits};
    char text[__DBL_MAX_10_EXP__ + 2];
    size_t length = (size_t)snprintf(text, sizeof text, "%.0f",
                                     fabs(dtype == OPS_FLOAT32 ? held.float32 : held.float64));
    return strncmp(text, integer->text, length) == 0 && !api_is_digit(integer->text[length]);
}

static api_data_outcome convert_decimal(const api_data_job *job, const api_decimal *decimal,
                                        uint64_t *bits)
{
    bool is_float = ops_dtype_in(job->dtype, OPS_FLOATS);
    if (job->is_inferred && !is_float && (job->dtype == OPS_BOOL || !decimal->is_plain))
        return API_DATA_OF_WIDER_KIND;
    if (!api_decimal_to_element(decimal, job->dtype, bits))
        return API_DATA_DOES_NOT_FIT;
    if (job->is_inferred && is_float && decimal->is_plain &&
        !holds_integer(job->dtype, decimal, *bits))
        return API_DATA_ROUNDS;
    return API_DATA_READ;
}

/* Moves past the element only if it is read. */
static api_data_outcome read_unusual(walker *self)
{
    const api_data_job *job = self->job;
    bool is_quoted = *self->at == '"';
    const char *first = self->at + is_quoted, *limit = job->array->end;
    api_decimal decimal;
    double special;
    uint64_t bits = 0;
    api_data_outcome outcome;
    const char *end = api_scan_decimal(first, limit, &decimal);
    if (end) {
        if (is_quoted && (!decimal.is_plain || *end != '"'))
            return API_DATA_NOT_NUMBER;
        outcome = convert_decimal(job, &decimal, &bits);
    } else if (!is_quoted && (memcmp(first, "true", 4) == 0 || memcmp(first, "false", 5) == 0)) {
        end = first + (*first == 't' ? 4 : 5);
        api_decimal_to_element(&(api_decimal){.digits = *first == 't'}, job->dtype, &bits);
        outcome = API_DATA_READ;
    } else {
        end = api_scan_special(first, limit, &special);
        if (!end || (is_quoted && *end != '"'))
            return API_DATA_NOT_NUMBER;
        outcome = convert_special(job, special, &bits);
    }
    if (outcome == API_DATA_READ) {
        memcpy(self->next, &bits, self->element_size);
        self->at = end + is_quoted;
    }
    return outcome;
}

/* ---- Nesting ---- */

static bool take(walker *self, char wanted)
{
    self->at = api_skip_space(self->at);
    if (*self->at != wanted)
        return false;
    self->at++;
    return true;
}

static api_data_outcome stop(walker *self, api_data_outcome outcome, int depth)
{
    self->job->at = self->at;
    self->job->depth = depth;
    return outcome;
}

static bool is_late(walker *self)
{
    self->until_clock = BETWEEN_CLOCKS;
    return self->job->deadline && ops_now() > self->job->deadline;
}

/* Reads at least one element, and perhaps on into later rows of the same array. */
static api_data_outcome read_elements(walker *self)
{
    const api_lifted *array = self->job->array;
    int64_t *path = self->job->path;
    int last = array->rank - 1;
    int64_t length = array->shape[last], row_left = length - path[last];
    int64_t later_rows = last ? array->shape[last - 1] - path[last - 1] - 1 : 0;
    api_list list = {
        .at = self->at,
        .values = self->next,
        .dtype = self->job->dtype,
        .count = ops_min(row_left + later_rows * length, BETWEEN_CLOCKS),
        .row_left = row_left,
        .row_length = length,
        .limit = array->end,
    };
    int64_t count = self->read_usual(&list);
    self->at = list.at;
    if (!count) {
        api_data_outcome outcome = read_unusual(self);
        if (outcome != API_DATA_READ)
            return stop(self, outcome, array->rank);
        count = 1;
    }
    self->next += (size_t)count * self->element_size;
    path[last] += count;
    if (path[last] > length) {
        int64_t rows = (path[last] - 1) / length;
        path[last - 1] += rows;
        path[last] -= rows * length;
    }
    self->until_clock -= count;
    return self->until_clock < 0 && is_late(self) ? API_DATA_LATE : API_DATA_READ;
}

/* At each depth the job's `path` counts the items that are done. */
static api_data_outcome read_array(walker *self, int depth)
{
    api_data_job *job = self->job;
    int64_t *done = &job->path[depth];
    if (!take(self, '['))
        return stop(self, API_DATA_NOT_ARRAY, depth);
    for (*done = 0; *done < job->array->shape[depth];) {
        bool has_comma = !*done || take(self, ',');
        self->at = api_skip_space(self->at);
        if (!has_comma || *self->at == ']')
            return stop(self, API_DATA_TOO_FEW, depth);
        bool is_row = depth + 1 == job->array->rank;
        api_data_outcome outcome = is_row ? read_elements(self) : read_array(self, depth + 1);
        if (outcome != API_DATA_READ)
            return outcome;
        *done += !is_row;
    }
    return take(self, ']') ? API_DATA_READ : stop(self, API_DATA_TOO_MANY, depth);
}

api_data_outcome api_read_data(api_data_job *job)
{
    walker self = {
        .job = job,
        .read_usual = OPS_PICK_LOOPS(api_readers)->of[job->dtype],
        .at = job->array->begin,
        .next = job->values,
        .element_size = ops_dtype_size(job->dtype),
        .until_clock = BETWEEN_CLOCKS,
    };
    return read_array(&self, 0);
}
