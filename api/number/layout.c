#include "api/number/layout.h"

#include <stdlib.h>

api_float_layout_table api_float_layouts;

static uint8_t *add_exponent(uint8_t *at, int exponent)
{
    *at++ = 'e';
    if (exponent < 0)
        *at++ = '-';
    if (abs(exponent) >= 10)
        *at++ = (uint8_t)('0' + abs(exponent) / 10);
    *at++ = (uint8_t)('0' + abs(exponent) % 10);
    return at;
}

/* Returns the length. */
static uint8_t make_layout(uint8_t *text, int point, int count)
{
    bool is_fixed = point >= API_LOWEST_FIXED_POINT && point <= API_HIGHEST_FIXED_POINT;
    int whole = is_fixed ? point : 1, end = is_fixed && count <= whole ? whole + 1 : count;
    uint8_t *at = text;
    for (int digit = whole > 0 ? 0 : whole - 1; digit < end; digit++) {
        if (digit == whole)
            *at++ = '.';
        *at++ = (uint8_t)(digit >= 0 && digit < count ? digit : '0');
    }
    if (!is_fixed)
        at = add_exponent(at, point - 1);
    *at++ = ',';
    return (uint8_t)(at - text);
}

[[gnu::constructor]] static void make_layouts(void)
{
    for (int point = API_LOWEST_POINT; point <= API_HIGHEST_POINT; point++) {
        for (int zeros = 0; zeros < API_FLOAT_DIGITS && point != API_HIGHEST_FIXED_POINT; zeros++) {
            int layout = api_first_layout(point) + zeros;
            api_float_layouts.lengths[layout] =
                make_layout(api_float_layouts.texts[layout], point, API_FLOAT_DIGITS - zeros);
        }
    }
}
