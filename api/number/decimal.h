/* Any JSON number to any dtype, exactly or correctly rounded. */
#pragma once

#include "ops/opserve.h"

/* The value is `digits` * 10^`exponent`, and a little more if `truncated`. */
typedef struct {
    const char *text; /* after the sign */
    uint64_t digits;
    int64_t exponent;
    bool negative, truncated;
    bool is_plain; /* written with no fraction and no exponent */
} api_decimal;

/* Reads a number in JSON's grammar and returns its end, or nullptr if there is none at `at`. */
const char *api_scan_decimal(const char *at, const char *end, api_decimal *decimal);

/* Reads NaN, Infinity or -Infinity in the same way. */
const char *api_scan_special(const char *at, const char *end, double *value);

/* The element's bits in the low end of `*bits`. False if the value is outside the dtype's range, or
 * is not whole where it must be. A byte that ends the number must follow its text. */
bool api_decimal_to_element(const api_decimal *decimal, ops_dtype dtype, uint64_t *bits);

/* The same for the whole of a string, where float64 also takes the three special words. */
bool api_text_to_int64(const char *text, int64_t *value);
bool api_text_to_double(const char *text, double *value);
