/* gzip and deflate request bodies. */
#include <string.h>
#include <zlib.h>

#include "api/format.h"
#include "ops/core/parallel.h"
#include "ops/core/tensor.h"

enum {
    GZIP_FRAMING = MAX_WBITS + 16,
    ZLIB_FRAMING = MAX_WBITS,
    NO_FRAMING = -MAX_WBITS,
    STEP = 1 << 22, /* bytes in or out between looks at the deadline */
};

typedef struct {
    api_exchange *exchange;
    const char *coding;
    int framing;
    z_stream stream;
    const Bytef *input_end;
    char *body;
    size_t size, capacity;
} inflater;

static void *take_from_arena(void *arena, uInt count, uInt size)
{
    return ops_arena_alloc(arena, (size_t)count * size);
}

static void leave_in_arena(void *, void *)
{
}

/* The capacity stops one byte past the limit, which is how a body is found to be too large. */
static bool grow(inflater *job)
{
    api_exchange *exchange = job->exchange;
    size_t capacity = job->capacity ? job->capacity * 4 : exchange->request.body_size * 4 + 4096;
    if (capacity > exchange->service->max_body)
        capacity = exchange->service->max_body + 1;
    char *body = ops_arena_alloc(exchange->arena, capacity + API_BODY_PADDING);
    if (!body)
        return api_fail_memory(exchange);
    if (job->size)
        memcpy(body, job->body, job->size);
    job->body = body;
    job->capacity = capacity;
    return true;
}

static int inflate_step(inflater *job)
{
    z_stream *stream = &job->stream;
    stream->avail_in = (uInt)ops_min(job->input_end - stream->next_in, STEP);
    stream->next_out = (Bytef *)job->body + job->size;
    stream->avail_out = (uInt)ops_min((int64_t)(job->capacity - job->size), STEP);
    int status = inflate(stream, Z_NO_FLUSH);
    job->size = (size_t)((char *)stream->next_out - job->body);
    return status;
}

static bool fail_stream(const inflater *job, const char *reason)
{
    return api_fail(&job->exchange->problem, API_INVALID_BODY, nullptr,
                    "Content-Encoding is %s, but the body does not inflate: %s", job->coding,
                    reason);
}

static bool inflate_all(inflater *job)
{
    api_exchange *exchange = job->exchange;
    for (;;) {
        if (job->size == job->capacity && !grow(job))
            return false;
        int status = inflate_step(job);
        if (job->size > exchange->service->max_body)
            return api_fail(&exchange->problem, API_BODY_TOO_LARGE, nullptr,
                            "the body inflates to more than %zu bytes, the limit (--max-body)",
                            exchange->service->max_body);
        if (status == Z_STREAM_END) {
            if (job->stream.next_in == job->input_end)
                return true;
            if (job->framing != GZIP_FRAMING)
                return fail_stream(job, "bytes follow the end of its stream");
            status = inflateReset(&job->stream); /* gzip files may be joined end to end */
        }
        if (status == Z_MEM_ERROR)
            return api_fail_memory(exchange);
        if (status != Z_OK)
            return fail_stream(job, job->stream.msg ? job->stream.msg : "it is cut short");
        if (exchange->deadline && ops_now() > exchange->deadline)
            return api_fail(&exchange->problem, API_TIMEOUT, nullptr,
                            "the deadline (--timeout) passed while the body was being inflated");
    }
}

/* "deflate" means zlib's framing, but some clients leave that out. */
static int deflate_framing(const api_request *request)
{
    const unsigned char *head = (const unsigned char *)request->body;
    bool is_framed = request->body_size >= 2 && (head[0] & 0x0F) == Z_DEFLATED &&
                     (head[0] << 8 | head[1]) % 31 == 0;
    return is_framed ? ZLIB_FRAMING : NO_FRAMING;
}

bool api_inflate_body(api_exchange *exchange)
{
    api_request *request = &exchange->request;
    const char *coding = request->content_encoding;
    if (!coding || !*coding || strcasecmp(coding, "identity") == 0)
        return true;
    bool is_gzip = strcasecmp(coding, "gzip") == 0 || strcasecmp(coding, "x-gzip") == 0;
    if (!is_gzip && strcasecmp(coding, "deflate") != 0)
        return api_fail(&exchange->problem, API_INVALID_BODY, nullptr,
                        "Content-Encoding is \"%.40s\", but must be gzip or deflate", coding);

    inflater job = {
        .exchange = exchange,
        .coding = coding,
        .framing = is_gzip ? GZIP_FRAMING : deflate_framing(request),
        .stream = {.next_in = (Bytef *)request->body,
                   .zalloc = take_from_arena,
                   .zfree = leave_in_arena,
                   .opaque = exchange->arena},
        .input_end = (Bytef *)request->body + request->body_size,
    };
    if (inflateInit2(&job.stream, job.framing) != Z_OK)
        return api_fail_memory(exchange);
    if (!inflate_all(&job))
        return false;
    memset(job.body + job.size, 0, API_BODY_PADDING);
    request->body = job.body;
    request->body_size = job.size;
    request->content_encoding = nullptr;
    return true;
}
