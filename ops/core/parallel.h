/* Threads and deadlines. */
#pragma once

#include "ops/opserve.h"

/* Work that costs less than this stays on one thread. */
enum { OPS_PARALLEL_COST = 20000 };

/* Does items [begin, end). `worker` is below the call's `threads`. False stops the whole job. */
typedef bool ops_range_fn(const void *job, int64_t begin, int64_t end, int worker);

/* Does items [0, count), which together cost the call's `cost`, on as many threads as are free,
 * and checks the deadline between chunks. If `fn` returns false so does this, leaving the call's
 * error at OPS_OK: find the first fault in order afterwards, so that threads never change the
 * message. */
bool ops_parallel_for(ops_call *call, int64_t count, ops_range_fn *fn, const void *job);

/* The same for a part of a call, with a cost of its own. */
bool ops_parallel_part(ops_call *call, int64_t cost, int64_t count, ops_range_fn *fn,
                       const void *job);

/* How many threads a job of this cost is worth. */
int ops_threads_for(int64_t cost);

/* Takes up to `wanted` threads, the caller's among them, from those that all calls share. */
int ops_take_threads(int wanted);
void ops_return_threads(int count);

int64_t ops_now(void);                 /* CLOCK_MONOTONIC nanoseconds */
bool ops_has_passed(int64_t deadline); /* never, if it is 0 */
bool ops_check_deadline(int64_t deadline, ops_error *error);
