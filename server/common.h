/* Units and small helpers for the whole of server/. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/param.h> /* MIN, MAX, roundup */
#include <time.h>

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)

/* Times are nanoseconds, as ops_now gives them. */
#define MICROSECOND INT64_C(1000)
#define MILLISECOND INT64_C(1000000)
#define SECOND INT64_C(1000000000)
#define NEVER INT64_MAX

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof *(array)))
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

static inline struct timespec server_timespec(int64_t time)
{
    return (struct timespec){time / SECOND, time % SECOND};
}

/* Prints "opserve: ..." on standard error, and returns false. */
__attribute__((cold, format(printf, 1, 2))) bool server_complain(const char *format, ...);
