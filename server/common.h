/* Units and small helpers for the whole of server/. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/param.h> /* MIN, MAX, roundup */
#include <time.h>

constexpr size_t KIB = 1 << 10;
constexpr size_t MIB = 1 << 20;

/* Times are nanoseconds, as ops_now gives them. */
constexpr int64_t MICROSECOND = 1000;
constexpr int64_t MILLISECOND = 1000 * MICROSECOND;
constexpr int64_t SECOND = 1000 * MILLISECOND;
constexpr int64_t NEVER = INT64_MAX;

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof *(array)))
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer) - offsetof(type, member)))

static inline struct timespec server_timespec(int64_t time)
{
    return (struct timespec){time / SECOND, time % SECOND};
}

/* Prints "opserve: ..." on standard error, and returns false. */
[[gnu::cold, gnu::format(printf, 1, 2)]] bool server_complain(const char *format, ...);
