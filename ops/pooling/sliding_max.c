/* Each pass finds the winners of neighbouring pairs (or triples, for an odd kernel), which leaves a
 * window of half as many taps, twice as far apart. While the stride is even, every other pair is
 * never read, so the data halves too. Once taps are a few vectors apart, the method of van Herk,
 * Gil and Werman finishes any window in three more passes. */
#include "ops/pooling/sliding_max.h"

enum { FEW_TAPS = 16, FAR_APART = 64 };

typedef struct {
    int64_t kernel, stride, dilation;
} window;

static bool suits_blocks(window w)
{
    return w.kernel > FEW_TAPS && w.dilation >= FAR_APART;
}

static window halved(window w)
{
    return w.stride % 2 ? (window){w.kernel / 2, w.stride, w.dilation * 2}
                        : (window){w.kernel / 2, w.stride / 2, w.dilation};
}

static bool is_last(window w)
{
    return w.kernel <= 3;
}

/* Only strides 1 and 2 vectorise. For narrow elements that is worth computing unwanted windows. */
static int64_t last_stride(window w, int64_t element_size)
{
    return element_size > 2 ? w.stride : w.stride % 2 ? 1 : 2;
}

static ops_contest last_pass(const ops_sliding_max *slide, window w, int64_t count, int64_t second,
                             int64_t third)
{
    int64_t stride = last_stride(w, slide->element_size);
    return (ops_contest){(count - 1) * (w.stride / stride) + 1, stride, second, third};
}

static int64_t span(window w, int64_t count)
{
    return (count - 1) * w.stride + (w.kernel - 1) * w.dilation + 1;
}

static ops_candidates at(const ops_sliding_max *slide, int64_t position)
{
    return ops_candidates_at(slide->buffers, position, slide->element_size);
}

static void contest(const ops_sliding_max *slide, ops_candidates out, ops_candidates in,
                    ops_contest rules)
{
    (in.positions ? slide->loops->contest_positions : slide->loops->contest)(out, in, &rules);
}

/* Within the buffers: the winners of the runs at `earlier` and at `later`, to `to`. */
static void merge(const ops_sliding_max *slide, int64_t to, int64_t earlier, int64_t later,
                  int64_t count)
{
    contest(slide, at(slide, to), at(slide, earlier), (ops_contest){count, 1, later - earlier});
}

/* Cuts the input into blocks of one window's length, so that each window is the end of one block
 * and the start of the next. */
static void finish_by_blocks(const ops_sliding_max *slide, window w, ops_candidates out, int buffer,
                             int64_t count)
{
    int64_t in = buffer * slide->capacity;
    int64_t starts = (buffer + 1) % OPS_SLIDING_BUFFERS * slide->capacity;
    int64_t ends = (buffer + 2) % OPS_SLIDING_BUFFERS * slide->capacity;
    int64_t length = span(w, count), step = w.dilation, block = w.kernel * step;
    for (int64_t first = 0; first < length; first += block) {
        for (int64_t i = first; i < ops_min(first + block, length); i += step)
            merge(slide, starts + i, i == first ? in + i : starts + i - step, in + i,
                  ops_min(step, length - i));
        if (first > (count - 1) * w.stride)
            break;
        /* The last row may be cut short by the end of the input; no window needs what is missing.
         */
        int64_t last = first + block - step, width = ops_min(step, length - last);
        for (int64_t i = last; i >= first; i -= step)
            merge(slide, ends + i, in + i, i == last ? in + i : ends + i + step, width);
    }
    contest(slide, out, at(slide, ends),
            last_pass(slide, w, count, starts - ends + block - step, 0));
}

void ops_slide_max(const ops_sliding_max *slide, ops_candidates out, ops_candidates in,
                   int64_t count)
{
    window w = {slide->kernel, slide->stride, slide->dilation};
    if (slide->loops->at_once && !in.positions && w.dilation == 1 &&
        slide->loops->at_once(out.values, in.values, count, w.kernel, w.stride))
        return;
    for (int buffer = 1; !is_last(w); buffer = buffer % 2 + 1) {
        window next = halved(w);
        ops_candidates pairs = at(slide, buffer * slide->capacity);
        contest(slide, pairs, in,
                (ops_contest){span(next, count), w.stride / next.stride, w.dilation,
                              w.kernel % 2 * 2 * w.dilation});
        in = pairs;
        w = next;
        if (suits_blocks(w)) {
            finish_by_blocks(slide, w, out, buffer, count);
            return;
        }
    }
    contest(slide, out, in,
            last_pass(slide, w, count, w.dilation, w.kernel == 3 ? 2 * w.dilation : 0));
}

ops_sliding_work ops_sliding_max_work(int64_t kernel, int64_t stride, int64_t dilation,
                                      int64_t element_size)
{
    window w = {kernel, stride, dilation};
    double passes = 0;
    for (bool blocks = false; !blocks && !is_last(w); blocks = suits_blocks(w)) {
        passes += (double)w.stride / (double)stride;
        w = halved(w);
    }
    passes += (is_last(w) ? 1 : 3) * (double)w.stride / (double)stride;
    return (ops_sliding_work){passes, w.stride / last_stride(w, element_size)};
}
