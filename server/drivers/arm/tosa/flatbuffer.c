#include "server/drivers/arm/tosa/flatbuffer.h"

#include <string.h>

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "FlatBuffers are little-endian");

static size_t append(flatbuffer *buffer, const void *data, size_t size)
{
    size_t at = buffer->size;
    if (buffer->bytes && data)
        memcpy(buffer->bytes + at, data, size);
    buffer->size += size;
    return at;
}

/* Pads so that what follows the next `ahead` bytes is aligned. */
static void align(flatbuffer *buffer, size_t alignment, size_t ahead)
{
    buffer->size += -(buffer->size + ahead) % alignment;
}

/* Links `from` to an object that starts here, with `head` as its first word. */
static void start_object(flatbuffer *buffer, flatbuffer_link from, uint32_t head)
{
    uint32_t distance = (uint32_t)(append(buffer, &head, sizeof head) - from.at);
    if (buffer->bytes)
        memcpy(buffer->bytes + from.at, &distance, sizeof distance);
}

flatbuffer_link flatbuffer_begin(flatbuffer *buffer, const char identifier[4])
{
    flatbuffer_link root = {append(buffer, nullptr, sizeof(uint32_t))};
    append(buffer, identifier, 4);
    return root;
}

flatbuffer_link flatbuffer_table(flatbuffer *buffer, flatbuffer_link from, const int32_t *fields,
                                 int count)
{
    align(buffer, sizeof(uint16_t), 0);
    const uint16_t sizes[] = {4 + 2 * count, 4 + 4 * count};
    size_t vtable = append(buffer, sizes, sizeof sizes);
    for (int field = 0; field < count; field++)
        append(buffer, &(uint16_t){4 + 4 * field}, sizeof(uint16_t));

    align(buffer, sizeof(uint32_t), 0);
    start_object(buffer, from, (uint32_t)(buffer->size - vtable));
    return (flatbuffer_link){append(buffer, fields, count * sizeof *fields)};
}

flatbuffer_link flatbuffer_vector(flatbuffer *buffer, flatbuffer_link from, const void *elements,
                                  size_t count, size_t width)
{
    align(buffer, 8, sizeof(uint32_t));
    start_object(buffer, from, (uint32_t)count);
    return (flatbuffer_link){append(buffer, elements, count * width)};
}

void flatbuffer_string(flatbuffer *buffer, flatbuffer_link from, const char *text)
{
    flatbuffer_vector(buffer, from, text, strlen(text), 1);
    append(buffer, nullptr, 1);
}
