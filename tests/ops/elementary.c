/* The polynomial functions, against libm at a higher precision. */
#include <float.h>
#include <math.h>
#include <string.h>

#include "ops/elementwise/loops.h"
#include "tests/support/test.h"

enum { COUNT = 20011 };

static long double sigmoid(long double x)
{
    return 1 / (1 + expl(-x));
}

static const struct {
    const char *name;
    ops_loop loop;
    long double (*reference)(long double);
    double ulps;
} functions[] = {
#define FUNCTION(name, ulps) {#name, OPS_LOOP_##name, name##l, ulps}
    FUNCTION(exp, 1.5),  FUNCTION(exp2, 1.5), FUNCTION(expm1, 2.5),
    FUNCTION(log, 1.5),  FUNCTION(log2, 2.5), FUNCTION(log10, 2.5),
    FUNCTION(log1p, 2),  FUNCTION(sin, 2.5),  FUNCTION(cos, 2.5),
    FUNCTION(tan, 4),    FUNCTION(asin, 3),   FUNCTION(acos, 2),
    FUNCTION(atan, 2.5), FUNCTION(sinh, 3),   FUNCTION(cosh, 2.5),
    FUNCTION(tanh, 3.5), FUNCTION(asinh, 3),  FUNCTION(acosh, 3),
    FUNCTION(atanh, 3),  FUNCTION(erf, 8),    {"sigmoid", OPS_LOOP_sigmoid, sigmoid, 3},
};

static const double edges[] = {0,
                               0.5,
                               1,
                               2,
                               3,
                               88.72,
                               88.73,
                               89.41,
                               89.42,
                               103.9,
                               128,
                               709.78,
                               709.79,
                               710.47,
                               710.48,
                               745.1,
                               1024,
                               0x1p20,
                               0x1.00001p20,
                               M_PI,
                               M_PI_2,
                               FLT_TRUE_MIN,
                               FLT_MIN,
                               FLT_MAX,
                               DBL_TRUE_MIN,
                               DBL_MIN,
                               DBL_MAX,
                               INFINITY,
                               NAN};
enum { EDGE_COUNT = 2 * OPS_LENGTH(edges) };

static double edge(int index)
{
    return index % 2 ? -edges[index / 2] : edges[index / 2];
}

/* Any bits at all, or a number of everyday size. */
static double draw(ops_dtype dtype)
{
    uint64_t bits = test_random();
    double value;
    ops_cast(&value, OPS_FLOAT64, &bits, dtype, 1);
    return test_between(0, 3) ? ldexp((double)(int64_t)bits, (int)test_between(-66, -53)) : value;
}

/* Rounds the inputs to `dtype` in place, and applies the loop. */
static void apply(ops_loop loop, ops_dtype dtype, double *out, double *x, double *y, int count)
{
    static double a[COUNT], b[COUNT], result[COUNT];
    ops_cast(a, dtype, x, OPS_FLOAT64, count);
    ops_cast(b, dtype, y, OPS_FLOAT64, count);
    ops_cast(x, OPS_FLOAT64, a, dtype, count);
    ops_cast(y, OPS_FLOAT64, b, dtype, count);
    ck_assert(ops_find_loop(loop, dtype)(result, (const void *[]){a, b}, count,
                                         (double[OPS_LOOP_CONSTANTS]){}));
    ops_cast(out, OPS_FLOAT64, result, dtype, count);
}

static double ulps_apart(double actual, long double exact, ops_dtype dtype)
{
    bool narrow = dtype == OPS_FLOAT32;
    double rounded = narrow ? (float)exact : (double)exact;
    if (isnan(rounded) || isnan(actual))
        return isnan(rounded) && isnan(actual) ? 0 : INFINITY;
    if (!signbit(actual) != !signbit(rounded))
        return INFINITY;
    if (actual == rounded)
        return 0;
    int exponent = ilogb(fmax(fabs(rounded), narrow ? FLT_MIN : DBL_MIN));
    return isinf(rounded) ? INFINITY
                          : (double)(fabsl(actual - exact) /
                                     ldexpl(narrow ? FLT_EPSILON : DBL_EPSILON, exponent));
}

TEST_EACH(functions_are_within_a_few_ulps, 2 * OPS_LENGTH(functions))
{
    static double x[COUNT], out[COUNT];
    ops_dtype dtype = _i % 2 ? OPS_FLOAT64 : OPS_FLOAT32;
    for (int i = 0; i < COUNT; i++)
        x[i] = i < EDGE_COUNT ? edge(i) : draw(dtype);
    apply(functions[_i / 2].loop, dtype, out, x, x, COUNT);
    for (int i = 0; i < COUNT; i++) {
        long double exact = functions[_i / 2].reference(x[i]);
        /* As in PyTorch, sigmoid is 0 once the exponential overflows. */
        bool flushed = functions[_i / 2].loop == OPS_LOOP_sigmoid && out[i] == 0 &&
                       exact < (_i % 2 ? DBL_MIN : FLT_MIN);
        EXPECT(flushed || ulps_apart(out[i], exact, dtype) <= functions[_i / 2].ulps,
               "%s(%a) in %s is %a, not %La", functions[_i / 2].name, x[i], ops_dtype_name(dtype),
               out[i], exact);
    }
}

static const struct {
    ops_loop loop;
    ops_dtype dtype, rounded_to;
    long double (*reference)(long double, long double);
    double ulps;
} pairs[] = {
    {OPS_LOOP_atan2, OPS_FLOAT32, OPS_FLOAT32, atan2l, 3},
    {OPS_LOOP_atan2, OPS_FLOAT64, OPS_FLOAT64, atan2l, 3},
    {OPS_LOOP_fmod, OPS_FLOAT32, OPS_FLOAT32, fmodl, 0},
    {OPS_LOOP_fmod, OPS_FLOAT64, OPS_FLOAT64, fmodl, 0},
    {OPS_LOOP_rough_pow, OPS_FLOAT64, OPS_FLOAT32, powl, 0.51},
};

TEST_EACH(functions_of_two_inputs_are_within_a_few_ulps, OPS_LENGTH(pairs))
{
    static double x[COUNT], y[COUNT], out[COUNT];
    ops_dtype dtype = pairs[_i].rounded_to;
    for (int i = 0; i < COUNT; i++) {
        bool at_edge = i < EDGE_COUNT * EDGE_COUNT;
        x[i] = at_edge ? edge(i / EDGE_COUNT) : draw(dtype);
        y[i] = at_edge ? edge(i % EDGE_COUNT) : draw(dtype);
    }
    apply(OPS_LOOP_identity, dtype, out, x, y, COUNT);
    apply(pairs[_i].loop, pairs[_i].dtype, out, x, y, COUNT);
    for (int i = 0; i < COUNT; i++) {
        long double exact = pairs[_i].reference(x[i], y[i]);
        double actual = dtype == OPS_FLOAT32 ? (float)out[i] : out[i];
        EXPECT(ulps_apart(actual, exact, dtype) <= pairs[_i].ulps, "(%a, %a) gives %a, not %La",
               x[i], y[i], actual, exact);
    }
}

static double apply_to(ops_loop loop, ops_dtype dtype, double x)
{
    double out;
    apply(loop, dtype, &out, &x, &x, 1);
    return out;
}

/* One NaN sends its neighbours through the general formula. */
TEST_EACH(shortcuts_change_no_bit, 8)
{
    static double x[COUNT], quick[COUNT], general[COUNT];
    ops_dtype dtype = _i % 2 ? OPS_FLOAT64 : OPS_FLOAT32;
    ops_loop loop = (ops_loop[]){OPS_LOOP_exp, OPS_LOOP_log, OPS_LOOP_sin, OPS_LOOP_tan}[_i / 2];
    double reach = _i % 2 ? 707 : 85.9;
    for (int i = 0; i < COUNT; i++) {
        x[i] = ldexp((double)(int64_t)test_random(), -63) * reach;
        x[i] = loop == OPS_LOOP_log ? exp(x[i]) : x[i];
    }
    apply(loop, dtype, quick, x, x, COUNT);
    x[0] = NAN;
    apply(loop, dtype, general, x, x, COUNT);
    for (int i = 1; i < COUNT; i++)
        EXPECT(quick[i] == general[i], "%a gives %a or %a", x[i], quick[i], general[i]);
}

/* floor(log10(x)) and the like depend on these. */
TEST_EACH(whole_results_are_exact, 2)
{
    ops_dtype dtype = _i ? OPS_FLOAT64 : OPS_FLOAT32;
    for (int n = -149; n < 128; n++) {
        EXPECT(apply_to(OPS_LOOP_log2, dtype, ldexp(1, n)) == n, "log2(2^%d)", n);
        EXPECT(apply_to(OPS_LOOP_exp2, dtype, n) == ldexp(1, n), "exp2(%d)", n);
    }
    for (int n = -37; n < 39; n++)
        EXPECT(apply_to(OPS_LOOP_log10, dtype, pow(10, n)) == n, "log10(1e%d)", n);
    ck_assert(apply_to(OPS_LOOP_exp, dtype, 0) == 1 && apply_to(OPS_LOOP_cos, dtype, 0) == 1);
    ck_assert(apply_to(OPS_LOOP_tanh, dtype, 30) == 1 && apply_to(OPS_LOOP_erf, dtype, -7) == -1);
    ck_assert(apply_to(OPS_LOOP_gelu, dtype, 1e30) == (_i ? 1e30 : 1e30F) &&
              apply_to(OPS_LOOP_gelu, dtype, -1e30) == 0);
}
