/* Elements with commas between them, to and from text. Most of a JSON request's time is here. */
#pragma once

#include "ops/core/isa.h"
#include "ops/opserve.h"

typedef struct {
    const char *at; /* moves from the start of the first element to the end of the last one read */
    void *values;
    ops_dtype dtype;
    int64_t count;
    /* `],[` stands for the comma after `row_left` elements, and then after each `row_length`. */
    int64_t row_left, row_length;
    const char *limit; /* of the text */
} api_list;

/* Returns how many were read. Stops before any element that is unusual, for decimal.h to read or
 * refuse: among them a fraction for an integer dtype, and for a float one an integer of eight
 * digits or more. The text ends in "]" and API_BODY_PADDING readable bytes. */
typedef int64_t api_list_reader(api_list *list);

/* Writes each element with a comma after it, and returns the end. `to` holds api_longest_element
 * bytes for each, and API_WRITE_SLACK more. */
typedef char *api_list_writer(char *to, const void *values, ops_dtype dtype, int64_t count);

typedef struct {
    api_list_reader *of[OPS_DTYPE_COUNT];
} api_list_readers;

typedef struct {
    api_list_writer *of[OPS_DTYPE_COUNT];
} api_list_writers;

OPS_DECLARE_LOOPS(api_list_readers, api_readers);
OPS_DECLARE_LOOPS(api_list_writers, api_writers);

enum { API_WRITE_SLACK = 40 };

/* With its comma. */
static inline size_t api_longest_element(ops_dtype dtype)
{
    static const uint8_t sizes[OPS_DTYPE_COUNT] = {6, 4, 5, 6, 7, 11, 12, 21, 21, 18, 18, 18, 25};
    return sizes[dtype];
}

static inline char *api_write_list(char *to, const void *values, ops_dtype dtype, int64_t count)
{
    return OPS_PICK_LOOPS(api_writers)->of[dtype](to, values, dtype, count);
}

/* One element, as a string: use `.text` within the same expression. */
typedef struct {
    char text[25 + API_WRITE_SLACK];
} api_element_text;

static inline api_element_text api_text_of_element(const void *value, ops_dtype dtype)
{
    api_element_text result;
    api_write_list(result.text, value, dtype, 1)[-1] = '\0';
    return result;
}
