/* Where the parts of a float's text go. Its point is the number of digits before the ".", and is
 * negative if zeros come after that. */
#pragma once

#include <stdint.h>

/* Floats from 0.0001 to below 10^14 are written without an exponent. */
enum { API_LOWEST_FIXED_POINT = -3, API_HIGHEST_FIXED_POINT = 14 };

/* For a normal float32, given as a word of eight digits and a ninth digit. There is none for a
 * fixed point that lies past the word. */
typedef struct {
    _Alignas(32) uint64_t suffix; /* any exponent, and the comma */
    uint64_t whole_mask;          /* of the word; what it clears is written as zeros */
    uint8_t rest_shift, rest_at;  /* of the word's digits after the point */
    uint8_t last_at, point_at, suffix_length;
    uint8_t lengths[9]; /* of it all, by how many of the nine digits are zeros at the end */
} api_float_layout;

enum { API_LOWEST_POINT = -37, API_HIGHEST_POINT = 39, API_HIGHEST_WORD_POINT = 7 };

extern __attribute__((visibility("hidden")))
api_float_layout api_float_layouts[API_HIGHEST_POINT - API_LOWEST_POINT + 1];
