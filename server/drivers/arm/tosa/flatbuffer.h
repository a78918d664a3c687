/* Writes a FlatBuffer from front to back: a parent first, then each child, which fills in the
 * parent's link to it. Every table field takes four bytes. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* With `bytes` nullptr, only `size` advances: write once to measure, then again into zeroed memory.
 */
typedef struct {
    uint8_t *bytes;
    size_t size;
} flatbuffer;

/* The place of a table's field or of an element of a vector of links. */
typedef struct {
    size_t at;
} flatbuffer_link;

static inline flatbuffer_link flatbuffer_nth(flatbuffer_link first, size_t index)
{
    return (flatbuffer_link){first.at + index * sizeof(uint32_t)};
}

/* Starts the file, and gives the link to its root table. */
flatbuffer_link flatbuffer_begin(flatbuffer *buffer, const char identifier[4]);

/* Gives the first field. `fields` holds the scalars; nullptr if all are links. */
flatbuffer_link flatbuffer_table(flatbuffer *buffer, flatbuffer_link from, const int32_t *fields,
                                 int count);

/* Gives the first element, which is aligned to 8. With `elements` nullptr they are left zero. */
flatbuffer_link flatbuffer_vector(flatbuffer *buffer, flatbuffer_link from, const void *elements,
                                  size_t count, size_t width);

static inline flatbuffer_link flatbuffer_links(flatbuffer *buffer, flatbuffer_link from,
                                               size_t count)
{
    return flatbuffer_vector(buffer, from, nullptr, count, sizeof(uint32_t));
}

void flatbuffer_string(flatbuffer *buffer, flatbuffer_link from, const char *text);
