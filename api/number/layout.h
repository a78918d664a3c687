/* Where the parts of a float's text go. Its point is the number of digits before the ".", and is
 * negative if zeros come after that. */
#pragma once

#include <stdint.h>

/* Floats from 0.0001 to below 10^14 are written without an exponent. */
enum { API_LOWEST_FIXED_POINT = -3, API_HIGHEST_FIXED_POINT = 14 };

/* Of a normal float32. Only at API_HIGHEST_FIXED_POINT is its text too long for a layout. */
enum { API_LOWEST_POINT = -37, API_HIGHEST_POINT = 39, API_FLOAT_DIGITS = 9, API_LAYOUT_SIZE = 16 };
enum { API_LAYOUTS = (API_HIGHEST_POINT - API_LOWEST_POINT + 1) * API_FLOAT_DIGITS };

/* A layout is a text with its comma but no sign, in which byte n stands for the nth digit. */
typedef struct {
    alignas(API_LAYOUT_SIZE) uint8_t texts[API_LAYOUTS][API_LAYOUT_SIZE];
    uint8_t lengths[API_LAYOUTS];
} api_float_layout_table;

extern __attribute__((visibility("hidden"))) api_float_layout_table api_float_layouts;

/* The first layout for a point. Add the number of zeros that the nine digits end in. */
static inline int api_first_layout(int point)
{
    return (point - API_LOWEST_POINT) * API_FLOAT_DIGITS;
}
