/* The number codec against the C library, on every instruction set. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "api/exchange.h"
#include "api/number/decimal.h"
#include "api/number/lists.h"
#include "ops/core/half.h"
#include "tests/support/tensors.h"

enum { ROUNDS = 20000, LONGEST = 1200 };

/* Reads one number in the general way, and checks that no fast reader says otherwise. */
static bool read_number(const char *text, ops_dtype dtype, uint64_t *bits)
{
    char padded[LONGEST + API_BODY_PADDING] = "";
    const char *end = stpcpy(padded, text);
    padded[end - padded] = ']';
    api_decimal decimal;
    *bits = 0;
    bool is_read = api_scan_decimal(padded, end, &decimal) == end &&
                   api_decimal_to_element(&decimal, dtype, bits);
    *bits &= UINT64_MAX >> (64 - 8 * ops_dtype_size(dtype));

    ops_isa best = ops_active_isa; /* the loop ends by restoring it */
    for (int isa = 0; isa <= (int)best; isa++) {
        ops_active_isa = (ops_isa)isa;
        uint64_t fast = 0;
        api_list list = {padded, &fast, dtype, 1, 1, 1};
        if (OPS_PICK_LOOPS(api_readers)->of[dtype](&list) && list.at == end)
            EXPECT(is_read && fast == *bits, "%s as %s on set %d is %" PRIx64 ", not %" PRIx64,
                   text, ops_dtype_name(dtype), isa, fast, *bits);
    }
    return is_read;
}

static void expect_bits(const char *text, ops_dtype dtype, uint64_t want)
{
    uint64_t got;
    EXPECT(read_number(text, dtype, &got) && got == want, "%s as %s is %" PRIx64 ", not %" PRIx64,
           text, ops_dtype_name(dtype), got, want);
}

static void expect_unread(const char *text, ops_dtype dtype)
{
    uint64_t got;
    EXPECT(!read_number(text, dtype, &got), "%s was read as %s", text, ops_dtype_name(dtype));
}

static uint64_t double_bits(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static double random_finite_double(void)
{
    double value;
    do
        memcpy(&value, &(uint64_t){test_random()}, sizeof value);
    while (!isfinite(value));
    return value;
}

static void expect_as_libc_reads(const char *text)
{
    double wide = strtod(text, nullptr);
    float narrow = strtof(text, nullptr);
    if (isinf(wide))
        expect_unread(text, OPS_FLOAT64);
    else
        expect_bits(text, OPS_FLOAT64, double_bits(wide));
    if (isinf(narrow))
        expect_unread(text, OPS_FLOAT32);
    else
        expect_bits(text, OPS_FLOAT32, ops_float_bits(narrow));
}

static char *add_digits(char *to, int64_t count)
{
    for (bool is_sparse = test_between(0, 3) == 0; count > 0; count--)
        *to++ = (char)('0' + (is_sparse && test_between(0, 4) ? 0 : test_between(0, 9)));
    return to;
}

TEST(random_spellings_read_as_libc_reads_them)
{
    for (int i = 0; i < 5 * ROUNDS; i++) {
        char text[128], *at = stpcpy(text, test_between(0, 1) ? "-" : "");
        *at++ = (char)('0' + (test_between(0, 2) ? test_between(1, 9) : 0));
        at = add_digits(at, at[-1] == '0' ? 0 : test_between(-20, 24));
        if (test_between(0, 5))
            at = add_digits(stpcpy(at, "."), test_between(1, 34));
        *at = '\0';
        if (test_between(0, 1))
            sprintf(at, i % 2 ? "e%" PRId64 : "E%+03" PRId64,
                    i % 3 ? test_between(-50, 45) : test_between(-350, 320));
        expect_as_libc_reads(text);
    }
}

/* Gives the exact text of `middle`, and that of a number a hair larger in size. */
static void spell_tie(long double middle, char *exact, char *larger)
{
    sprintf(exact, "%.800Le", middle);
    memcpy(larger, exact, strlen(exact) + 1);
    strchr(larger, 'e')[-1] = '1';
}

TEST(ties_go_to_even_and_a_last_digit_breaks_them)
{
    for (int i = 0; i < ROUNDS / 10; i++) {
        double wide = random_finite_double();
        float narrow = ops_float_from_bits((uint32_t)test_between(0, 0x7F7FFFFE));
        long double middle = i % 2 ? ((long double)wide + nextafter(wide, 0)) / 2
                                   : ((long double)narrow + nextafterf(narrow, INFINITY)) / 2;
        char exact[LONGEST], larger[LONGEST];
        spell_tie(middle, exact, larger);
        expect_as_libc_reads(exact);
        expect_as_libc_reads(larger);
        sprintf(exact, "%.*Lg", (int)test_between(8, 22), middle);
        expect_as_libc_reads(exact);
    }
}

TEST(edges_of_the_float_ranges)
{
    static const char *const texts[] = {
        "0",
        "-0",
        "-0.0",
        "0e999999999999999999999",
        "1e-999999999999999999999",
        "1e999999999999999999999",
        "5e-324",
        "2.4703282292062327e-324",
        "2.4703282292062328e-324",
        "2.2250738585072011e-308",
        "1.7976931348623157e308",
        "1.7976931348623159e308",
        "3.4028235e38",
        "3.4028235677973366e38",
        "3.4028236e38",
        "1e-45",
        "7e-46",
        "7.1e-46",
        "9007199254740993",
        "16777217",
        "18446744073709551615",
        "18446744073709551616",
        "1e23",
        "18446744073709551615e-343",
        "0.000000000000000000000000000000000000001",
    };
    for (int i = 0; i < OPS_LENGTH(texts); i++)
        expect_as_libc_reads(texts[i]);
}

TEST_EACH(halves_are_rounded_once, 2)
{
    ops_dtype dtype = _i ? OPS_BFLOAT16 : OPS_FLOAT16;
    float (*widen)(uint16_t) = _i ? ops_bfloat16_to_float : ops_float16_to_float;
    uint16_t infinity = _i ? 0x7F80 : 0x7C00;
    for (uint16_t bits = 0; bits + 1 < infinity; bits++) {
        char text[LONGEST], larger[LONGEST];
        sprintf(text, "-%.9g", widen(bits));
        expect_bits(text, dtype, bits | 0x8000);
        if (bits > 64 && test_between(0, 15))
            continue;
        double middle = ((double)widen(bits) + widen(bits + 1)) / 2;
        spell_tie(middle, text, larger);
        expect_bits(text, dtype, bits + bits % 2);
        expect_bits(larger, dtype, bits + 1);
        sprintf(text, "%.120g", middle);
        expect_bits(text, dtype, bits + bits % 2);
        /* Each of these is the tie itself once it is a float32. */
        sprintf(text, "%.12g", middle * (1 - 1e-10));
        expect_bits(text, dtype, bits);
        sprintf(text, "%.12g", middle * (1 + 1e-10));
        expect_bits(text, dtype, bits + 1);
    }
    expect_bits(_i ? "3.39e38" : "65519.999", dtype, infinity - 1);
    expect_unread(_i ? "3.4e38" : "65520", dtype);
}

TEST(integers_are_exact_to_the_ends_of_their_ranges)
{
    for (ops_dtype dtype = OPS_UINT8; dtype <= OPS_INT64; dtype++) {
        uint64_t mask = UINT64_MAX >> (64 - 8 * ops_dtype_size(dtype));
        long double lowest = ops_dtype_min(dtype), highest = ops_dtype_max(dtype);
        for (int i = 0; i < ROUNDS / 10; i++) {
            long double edges[] = {lowest, lowest - 1, highest, highest + 1};
            long double size = test_random() >> test_between(0, 63);
            long double value = i < 4 ? edges[i] : i % 2 ? size : -size;
            char text[64];
            sprintf(text, i % 7 == 5 ? "%.1Lf" : i % 7 == 6 ? "%.19Le" : "%.0Lf", value);
            if (value < lowest || value > highest)
                expect_unread(text, dtype);
            else
                expect_bits(text, dtype, (value < 0 ? -(uint64_t)-value : (uint64_t)value) & mask);
        }
    }
    expect_bits("1e2", OPS_INT8, 100);
    expect_bits("1200e-2", OPS_INT8, 12);
    expect_bits("3.000000000000000000000000000000", OPS_INT8, 3);
    expect_unread("3.000000000000000000000000000001", OPS_INT8);
    expect_unread("1.5", OPS_INT64);
    expect_unread("1e-30", OPS_INT64);
    expect_unread("2", OPS_BOOL);
}

/* Each is either no integer, or is left to the general reader. */
static const char *const intruders[] = {
    "",    "-",   "01",    "-01", "00",  "1.0", "1e2",  "+1",
    "--1", "1-2", "\"1\"", "[1",  "- 1", "x1",  "true", "18446744073709551616"};

TEST(long_lists_of_integers_are_read_up_to_the_first_intruder)
{
    enum { MOST = 400 };
    static const char *const separators[] = {",", ", ", ",\n    ", ",\t"};
    const ops_isa best = ops_active_isa;
    for (int round = 0; round < 2000; round++) {
        ops_dtype dtype = test_random_dtype(OPS_INTEGERS);
        int bits = (int)ops_min(8 * (int64_t)ops_dtype_size(dtype), round % 4 ? 20 : 40);
        int64_t lowest = ops_dtype_in(dtype, OPS_SIGNED) ? -(1LL << (bits - 1)) : 0;
        int64_t highest = lowest + (1LL << bits) - 1, count = test_between(1, MOST);
        int64_t good = round % 3 ? test_between(0, count - 1) : count, want[MOST];
        char text[MOST * 32 + API_BODY_PADDING] = "", *at = text;
        const char *separator = separators[test_between(0, 3)];
        for (int64_t i = 0; i < count; i++) {
            want[i] = test_between(lowest, highest) >> test_between(0, bits);
            at = stpcpy(at, !i ? "" : test_between(0, 50) ? separator : ",  ");
            if (i != good)
                at += sprintf(at, "%" PRId64, want[i]);
            else if (bits <= 16 && round % 2)
                at += sprintf(at, "%" PRId64, round % 4 == 1 ? highest + 1 : lowest - 1);
            else
                at = stpcpy(at, intruders[test_between(0, OPS_LENGTH(intruders) - 1)]);
        }
        *at++ = ']';
        for (int isa = 0; isa <= (int)best; isa++) {
            ops_active_isa = (ops_isa)isa;
            int64_t values[MOST], got[MOST];
            api_list list = {text, values, dtype, count, count, count, at};
            int64_t read = OPS_PICK_LOOPS(api_readers)->of[dtype](&list);
            /* An intruder that starts as a number ends the list at its junk. */
            EXPECT(read == good || (read == good + 1 && *list.at == '-'), "%" PRId64 " of %s", read,
                   text);
            ops_cast(got, OPS_INT64, values, dtype, good);
            EXPECT(!memcmp(got, want, (size_t)good * sizeof *got), "%s is misread", text);
        }
    }
}

TEST(what_is_no_json_number_is_not_read)
{
    static const char *const texts[] = {
        "",   "-",    "01", "-01", "00",  "00.5",  "012345678", "+1",    ".5",    "-.5",
        "1.", "1.e5", "1e", "1e+", "--1", "1.2.3", "0x10",      "1_000", "1e5.0",
    };
    for (int i = 0; i < OPS_LENGTH(texts); i++)
        for (ops_dtype dtype = 0; dtype < OPS_DTYPE_COUNT; dtype++)
            expect_unread(texts[i], dtype);
}

/* ---- Writing ---- */

static api_element_text write_number(const void *value, ops_dtype dtype)
{
    api_element_text best = api_text_of_element(value, dtype);
    EXPECT(strlen(best.text) < api_longest_element(dtype), "%s is too long", best.text);
    ops_isa active = ops_active_isa;
    ops_active_isa = OPS_ISA_BASELINE;
    EXPECT(strcmp(api_text_of_element(value, dtype).text, best.text) == 0, "sets differ on %s",
           best.text);
    ops_active_isa = active;
    return best;
}

static int count_digits(const char *text)
{
    int count = 0, zeros = 0;
    for (text += strspn(text, "-0."); *text && *text != 'e'; text++) {
        count += *text != '.';
        zeros = *text == '0' ? zeros + 1 : *text == '.' ? zeros : 0;
    }
    return count - zeros;
}

static double read_back(const char *text, ops_dtype dtype)
{
    return dtype == OPS_FLOAT32 ? strtof(text, nullptr) : strtod(text, nullptr);
}

static void expect_shortest_and_nearest(double value, ops_dtype dtype)
{
    float narrow = (float)value;
    api_element_text written = write_number(dtype == OPS_FLOAT32 ? (void *)&narrow : &value, dtype);
    const char *text = written.text;
    uint64_t bits;
    EXPECT(read_number(text, dtype, &bits) && strpbrk(text, ".e"), "%s is no JSON float", text);
    EXPECT(double_bits(read_back(text, dtype)) == double_bits(value), "%a became %s", value, text);
    int digits = count_digits(text);
    char other[64];
    sprintf(other, "%.*e", digits > 1 ? digits - 2 : 0, value);
    EXPECT(digits <= 1 || read_back(other, dtype) != value, "%s is longer than %s", text, other);
    sprintf(other, "%.*e", digits ? digits - 1 : 0, value);
    EXPECT(read_back(other, dtype) != value || strtold(other, nullptr) == strtold(text, nullptr),
           "%s is farther than %s", text, other);
}

static void expect_both_widths(double value)
{
    expect_shortest_and_nearest(value, OPS_FLOAT64);
    if (isfinite((float)value))
        expect_shortest_and_nearest((float)value, OPS_FLOAT32);
}

TEST(floats_are_written_as_short_as_reads_back)
{
    for (int i = 0; i < ROUNDS; i++) {
        expect_both_widths(random_finite_double());
        expect_both_widths(ops_float_from_bits((uint32_t)test_between(0, 0x7F7FFFFF)));
        expect_both_widths(ldexp((double)(test_random() >> test_between(0, 63)), -(i % 40)));
        expect_both_widths((double)test_between(-9999, 9999) * pow(10, i % 40 - 20));
    }
    for (int exponent = -1074; exponent <= 1023; exponent++) {
        expect_both_widths(ldexp(1, exponent));
        expect_both_widths(nextafter(ldexp(1, exponent), 0));
    }
}

static void expect_text(const void *value, ops_dtype dtype, const char *text)
{
    auto written = write_number(value, dtype);
    ck_assert_str_eq(written.text, text);
}

TEST(floats_are_laid_out_as_people_write_them)
{
    static const char *const texts[] = {
        "0.0",        "-0.0",
        "1.0",        "0.1",
        "-2.5",       "100.0",
        "0.0001",     "0.00012345",
        "1e-5",       "-1.25e-7",
        "555557.5",   "1234567.0",
        "16777216.0", "-10000000000000.0",
        "1e14",       "3.4028235e38",
        "1e-45",
    };
    for (int i = 0; i < OPS_LENGTH(texts); i++) {
        expect_text(&(float){strtof(texts[i], nullptr)}, OPS_FLOAT32, texts[i]);
        expect_text(&(double){strtod(texts[i], nullptr)}, OPS_FLOAT64, texts[i]);
    }
    expect_text(&(float){-NAN}, OPS_FLOAT32, "\"NaN\"");
    expect_text(&(double){-INFINITY}, OPS_FLOAT64, "\"-Infinity\"");
    expect_text(&(uint16_t){0x7C00}, OPS_FLOAT16, "\"Infinity\"");
    expect_text(&(uint16_t){0x3DCD}, OPS_BFLOAT16, "0.100097656");
}

TEST(the_float32_that_a_double_would_misread_gets_another_digit)
{
    float value = ops_float_from_bits(0x15AE43FD);
    ck_assert((float)strtod("7.038531e-26", nullptr) != value);
    ck_assert((float)strtod(write_number(&value, OPS_FLOAT32).text, nullptr) == value);
}

TEST(integers_are_written_as_printf_writes_them)
{
    for (int i = 0; i < ROUNDS; i++) {
        uint64_t bits = i < 2 ? (uint64_t)INT64_MAX + i : test_random() >> test_between(0, 63);
        bits = i % 3 == 2 ? ~bits : bits;
        ops_dtype dtype = i < 2 ? OPS_INT64 : test_random_dtype(OPS_INTEGERS);
        int unused = 64 - 8 * (int)ops_dtype_size(dtype);
        char want[32];
        if (ops_dtype_in(dtype, OPS_SIGNED))
            sprintf(want, "%" PRId64, (int64_t)(bits << unused) >> unused);
        else
            sprintf(want, "%" PRIu64, bits << unused >> unused);
        EXPECT(strcmp(write_number(&bits, dtype).text, want) == 0, "%s is miswritten", want);
    }
}
