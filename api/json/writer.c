/* Writing a reply as pieces, so that no buffer is sized for the worst case of a large one. */
#include <string.h>

#include "api/json/tensor.h"
#include "api/number/lists.h"
#include "ops/core/parallel.h"
#include "ops/core/tensor.h"

enum {
    SMALL_PIECE = 2 << 10,
    LARGE_PIECE = 256 << 10,
    BETWEEN_CLOCKS = 1 << 16, /* elements */
};

static bool fail_memory(api_writer *writer)
{
    writer->failed = true;
    return api_fail_memory(writer->exchange);
}

static bool add_piece(api_writer *writer, api_bytes piece)
{
    if (!piece.size)
        return true;
    if (writer->piece_count == writer->piece_capacity) {
        int capacity = writer->piece_capacity * 4 + 1;
        api_bytes *pieces = ops_arena_new(writer->exchange->arena, api_bytes, (size_t)capacity);
        if (!pieces)
            return fail_memory(writer);
        for (int i = 0; i < writer->piece_count; i++)
            pieces[i] = writer->pieces[i];
        writer->pieces = pieces;
        writer->piece_capacity = capacity;
    }
    writer->pieces[writer->piece_count++] = piece;
    writer->closed_size += piece.size;
    return true;
}

static bool close_piece(api_writer *writer)
{
    api_bytes piece = {writer->start, (size_t)(writer->next - writer->start)};
    writer->start = writer->next;
    return add_piece(writer, piece);
}

/* Makes room for at least `least` bytes. `hoped` is what may follow, as far as is known. */
static bool make_room(api_writer *writer, size_t least, size_t hoped)
{
    if (writer->failed)
        return false;
    if ((size_t)(writer->end - writer->next) >= least)
        return true;
    /* Pieces grow with the reply, which keeps them few and their unused ends small. */
    int64_t most = ops_max(LARGE_PIECE, (int64_t)api_written_size(writer) / 4);
    size_t size = (size_t)ops_max((int64_t)least, ops_min((int64_t)hoped, most)) + SMALL_PIECE;
    /* A short start moves along, since one piece is sent faster than two. */
    size_t moved = (size_t)(writer->next - writer->start);
    if (moved > SMALL_PIECE) {
        moved = 0;
        if (!close_piece(writer))
            return false;
    }
    char *piece = ops_arena_alloc(writer->exchange->arena, moved + size);
    if (!piece)
        return fail_memory(writer);
    writer->next = moved ? mempcpy(piece, writer->start, moved) : piece;
    writer->start = piece;
    writer->end = writer->next + size;
    return true;
}

void api_write_bytes(api_writer *writer, const void *bytes, size_t size)
{
    if (size && make_room(writer, size, size))
        writer->next = mempcpy(writer->next, bytes, size);
}

void api_write_text(api_writer *writer, const char *text)
{
    api_write_bytes(writer, text, strlen(text));
}

void api_write_string(api_writer *writer, const char *text)
{
    size_t longest = 6 * strlen(text) + 3;
    if (make_room(writer, longest, longest))
        writer->next += api_json_quote(writer->next, text);
}

void api_write_int64(api_writer *writer, int64_t value)
{
    if (make_room(writer, api_longest_element(OPS_INT64) + API_WRITE_SLACK, 0))
        writer->next = api_write_list(writer->next, &value, OPS_INT64, 1) - 1;
}

static void check_deadline(api_writer *writer)
{
    ops_error error;
    if (!ops_check_deadline(writer->exchange->deadline, &error))
        writer->failed = !api_fail_with(&writer->exchange->problem, &error, nullptr);
}

static void write_array(api_writer *writer, const char *values, ops_dtype dtype, int64_t count)
{
    enum { LEAST_BATCH = 256 };
    size_t longest = api_longest_element(dtype);
    api_write_bytes(writer, "[]", count ? 1 : 2);
    while (count) {
        size_t least = (size_t)ops_min(count, LEAST_BATCH) * longest + API_WRITE_SLACK;
        if (!make_room(writer, least, (size_t)count * longest))
            return;
        size_t room = (size_t)(writer->end - writer->next) - API_WRITE_SLACK;
        int64_t batch = ops_min(count, BETWEEN_CLOCKS);
        if ((size_t)batch * longest > room)
            batch = (int64_t)(room / longest);
        writer->next = api_write_list(writer->next, values, dtype, batch);
        values += (size_t)batch * ops_dtype_size(dtype);
        count -= batch;
        if (count)
            check_deadline(writer);
        else
            writer->next[-1] = ']';
    }
}

void api_write_shape(api_writer *writer, const ops_tensor *tensor)
{
    write_array(writer, (const char *)tensor->shape, OPS_INT64, tensor->rank);
}

void api_write_data(api_writer *writer, const ops_tensor *tensor)
{
    write_array(writer, tensor->data, tensor->dtype, ops_element_count(tensor));
}

void api_write_members(api_writer *writer, const cJSON *object)
{
    if (writer->failed)
        return;
    api_bytes text = api_json_print(object, writer->exchange->arena);
    if (!text.data) {
        fail_memory(writer);
    } else if (object->child) {
        api_write_bytes(writer, text.data + 1, text.size - 2);
        api_write_bytes(writer, ",", 1);
    }
}

void api_write_piece(api_writer *writer, api_bytes bytes)
{
    if (!writer->failed && close_piece(writer))
        add_piece(writer, bytes);
}

bool api_writer_finish(api_writer *writer, const char *content_type)
{
    if (writer->failed || !close_piece(writer))
        return false;
    /* Trees are built without checks, so one that is missing leaves no other trace. */
    if (writer->exchange->arena->error.status != OPS_OK)
        return fail_memory(writer);
    api_reply *reply = &writer->exchange->reply;
    reply->status = 200;
    reply->content_type = content_type;
    reply->pieces = writer->pieces;
    reply->piece_count = writer->piece_count;
    return true;
}
