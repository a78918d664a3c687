/* The --memory budget: what requests, models and the cache of blocks hold together.
 *
 * Each request draws on it through an account. A request that holds little may use all of it; a
 * large one must leave a reserve. Large ones are ranked by age. When the oldest is short, the
 * others get nothing more and are asked to yield, so that they can never all wait on each other. */
#pragma once

#include <pthread.h>

#include "ops/core/arena.h"
#include "server/memory/blocks.h"

typedef struct server_budget server_budget;

/* Starts as server_account_of gives it. One thread uses it at a time, a lasting one excepted. */
typedef struct server_account {
    ops_memory memory;
    server_budget *budget;
    int64_t deadline;
    bool expects_much; /* leaves the reserve alone from its first byte */
    bool may_block;    /* `memory.take` may wait: true on workers */

    /* Under the budget's lock. */
    size_t held;
    bool is_ranked;
    int64_t short_since; /* 0 unless it is waiting for memory */
    TAILQ_ENTRY(server_account) link;
} server_account;

struct server_budget {
    size_t limit, reserve;
    size_t small;           /* the most that a small request holds */
    server_account lasting; /* for models: any thread may use its `memory` */

    pthread_mutex_t lock;
    pthread_cond_t changed;
    size_t used; /* by accounts; the cache has some of the rest */
    server_cache cache;
    TAILQ_HEAD(server_ranking, server_account) ranking; /* those that hold or want much, by age */
};

typedef struct {
    size_t requests, lasting, cached;
} server_memory_use;

void server_budget_init(server_budget *budget, size_t limit);
void server_budget_destroy(server_budget *budget);
server_memory_use server_budget_use(server_budget *budget);

/* Returns to the system the cached blocks that nothing has wanted since then. */
void server_budget_trim(server_budget *budget, int64_t unused_since);

/* The most that one request could hold if it were alone. */
size_t server_budget_ceiling(server_budget *budget);

server_account server_account_of(server_budget *budget, int64_t deadline);

/* Gives up its rank, once it holds nothing large. */
void server_account_close(server_account *account);

/* For memory that the caller maps itself; `memory.give` takes it back. This never waits. */
bool server_account_charge(server_account *account, size_t size, ops_error *error);
void server_account_refund(server_account *account, size_t size);

/* As `memory.take`, but only from the cache. */
void *server_account_take_cached(server_account *account, size_t *size);

/* After OPS_NO_MEMORY: whether to try again later rather than refuse the request. */
bool server_account_may_retry(server_account *account);

/* Whether it holds memory that an older request is waiting for. */
bool server_account_should_yield(server_account *account);
