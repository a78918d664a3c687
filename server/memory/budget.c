#include "server/memory/budget.h"

#include "ops/core/error.h"
#include "ops/core/parallel.h"

/* How long a request other than the oldest waits for memory. */
constexpr int64_t BRIEF_WAIT = 250 * MILLISECOND;
/* Past this size, the cache gives up as much as is mapped in spite of it. */
constexpr size_t MODEST_CACHE = 64 * MIB;

/* ---- With the lock held ---- */

static size_t ceiling(const server_budget *budget)
{
    return budget->limit - budget->reserve - budget->lasting.held;
}

static bool is_oldest(const server_account *account)
{
    return account == TAILQ_FIRST(&account->budget->ranking);
}

/* Whether it must leave the reserve alone, were it to take `size` more. */
static bool is_large(const server_account *account, size_t size)
{
    const server_budget *budget = account->budget;
    return account == &budget->lasting || account->expects_much || account->is_ranked ||
           size > budget->small - account->held;
}

static bool is_outranked(const server_account *account)
{
    const server_account *oldest = TAILQ_FIRST(&account->budget->ranking);
    return oldest && oldest != account && oldest->short_since &&
           oldest->deadline <= account->deadline;
}

/* All requests have the same timeout, so the earliest deadline is the oldest's. */
static void rank(server_account *account)
{
    server_budget *budget = account->budget;
    if (account->is_ranked || account == &budget->lasting)
        return;
    account->is_ranked = true;
    server_account *older = TAILQ_LAST(&budget->ranking, server_ranking);
    while (older && older->deadline > account->deadline)
        older = TAILQ_PREV(older, server_ranking, link);
    if (older)
        TAILQ_INSERT_AFTER(&budget->ranking, older, account, link);
    else
        TAILQ_INSERT_HEAD(&budget->ranking, account, link);
}

/* What it may take now, if it wants `size`. */
static size_t allowance(const server_account *account, size_t size)
{
    const server_budget *budget = account->budget;
    if (!is_large(account, size))
        return MIN(budget->limit - budget->used, budget->small - account->held);
    size_t shared = budget->limit - budget->reserve;
    return is_outranked(account) ? 0 : shared - MIN(shared, budget->used);
}

static void hold(server_account *account, size_t size)
{
    account->held += size;
    account->budget->used += size;
    if (account->held > account->budget->small)
        rank(account);
    if (account->short_since)
        pthread_cond_broadcast(&account->budget->changed);
    account->short_since = 0;
}

static void release(server_account *account, size_t size)
{
    account->held -= size;
    account->budget->used -= size;
    pthread_cond_broadcast(&account->budget->changed);
}

/* Says why `size` is more than the allowance. */
static bool refuse(server_account *account, size_t size, ops_error *error)
{
    server_budget *budget = account->budget;
    size_t held = account == &budget->lasting ? 0 : account->held, most = ceiling(budget);
    if (is_large(account, size) && size > most - MIN(most, held))
        return ops_error_set(error, OPS_TOO_LARGE, nullptr,
                             "this needs at least %.1f MiB of memory, but --memory leaves %.1f MiB",
                             ((double)held + (double)size) / MIB, (double)most / MIB);
    if (is_large(account, size))
        rank(account);
    if (!account->short_since)
        account->short_since = ops_now();
    return ops_error_set(error, OPS_NO_MEMORY, nullptr,
                         "other requests hold the memory that this one needs; try again shortly");
}

static int64_t end_of_patience(const server_account *account)
{
    if (is_oldest(account))
        return account->deadline;
    return MIN(account->deadline, account->short_since + BRIEF_WAIT);
}

static bool wait_for_allowance(server_account *account, size_t size, ops_error *error)
{
    server_budget *budget = account->budget;
    ops_error shortage;
    while (size > allowance(account, size)) {
        refuse(account, size, &shortage);
        int64_t until = end_of_patience(account);
        if (shortage.status != OPS_NO_MEMORY || !account->may_block || ops_now() >= until) {
            account->short_since = 0;
            *error = shortage;
            return false;
        }
        struct timespec time = server_timespec(until);
        pthread_cond_clockwait(&budget->changed, &budget->lock, CLOCK_MONOTONIC, &time);
    }
    return true;
}

static void *take_cached(server_account *account, size_t *size)
{
    void *block = server_cache_take(&account->budget->cache, size, allowance(account, *size));
    if (block)
        hold(account, *size);
    return block;
}

/* Charges for pages yet to be touched, and makes room for them. Releases the lock. */
static void hold_fresh_and_unlock(server_account *account, size_t size)
{
    server_budget *budget = account->budget;
    server_block_list evicted = TAILQ_HEAD_INITIALIZER(evicted);
    hold(account, size);
    size_t cached = budget->cache.size;
    size_t kept = MAX(MODEST_CACHE, cached - MIN(cached, size));
    server_cache_shrink(&budget->cache, MIN(kept, budget->limit - budget->used), &evicted);
    pthread_mutex_unlock(&budget->lock);
    server_unmap_all(&evicted);
}

/* ---- Accounts ---- */

static void *take(ops_memory *memory, size_t *size, ops_error *error)
{
    server_account *account = CONTAINER_OF(memory, server_account, memory);
    server_budget *budget = account->budget;
    size_t rounded = *size > budget->limit ? *size : server_block_size(*size);

    pthread_mutex_lock(&budget->lock);
    bool allowed = wait_for_allowance(account, rounded, error);
    void *block = allowed ? take_cached(account, &rounded) : nullptr;
    if (block || !allowed) {
        pthread_mutex_unlock(&budget->lock);
    } else {
        hold_fresh_and_unlock(account, rounded);
        if ((block = server_map(rounded))) {
            server_use_huge_pages(block, rounded, true);
        } else {
            server_account_refund(account, rounded);
            ops_error_set(error, OPS_NO_MEMORY, nullptr, "the system is out of memory");
        }
    }
    if (block)
        *size = rounded;
    return block;
}

static void give(ops_memory *memory, void *block, size_t size)
{
    server_account *account = CONTAINER_OF(memory, server_account, memory);
    pthread_mutex_lock(&account->budget->lock);
    server_cache_put(&account->budget->cache, block, size);
    release(account, size);
    pthread_mutex_unlock(&account->budget->lock);
}

server_account server_account_of(server_budget *budget, int64_t deadline)
{
    return (server_account){{take, give}, budget, deadline};
}

void server_account_close(server_account *account)
{
    account->expects_much = false;
    if (!account->is_ranked)
        return;
    server_budget *budget = account->budget;
    pthread_mutex_lock(&budget->lock);
    TAILQ_REMOVE(&budget->ranking, account, link);
    account->is_ranked = false;
    account->short_since = 0;
    pthread_cond_broadcast(&budget->changed);
    pthread_mutex_unlock(&budget->lock);
}

bool server_account_charge(server_account *account, size_t size, ops_error *error)
{
    pthread_mutex_lock(&account->budget->lock);
    if (size <= allowance(account, size)) {
        hold_fresh_and_unlock(account, size);
        return true;
    }
    refuse(account, size, error);
    pthread_mutex_unlock(&account->budget->lock);
    return false;
}

void server_account_refund(server_account *account, size_t size)
{
    pthread_mutex_lock(&account->budget->lock);
    release(account, size);
    pthread_mutex_unlock(&account->budget->lock);
}

void *server_account_take_cached(server_account *account, size_t *size)
{
    pthread_mutex_lock(&account->budget->lock);
    void *block = take_cached(account, size);
    pthread_mutex_unlock(&account->budget->lock);
    return block;
}

bool server_account_may_retry(server_account *account)
{
    pthread_mutex_lock(&account->budget->lock);
    bool may_retry = account->short_since && ops_now() < end_of_patience(account);
    pthread_mutex_unlock(&account->budget->lock);
    return may_retry;
}

bool server_account_should_yield(server_account *account)
{
    pthread_mutex_lock(&account->budget->lock);
    bool should_yield = account->held && is_large(account, 0) && is_outranked(account);
    pthread_mutex_unlock(&account->budget->lock);
    return should_yield;
}

/* ---- The whole ---- */

void server_budget_init(server_budget *budget, size_t limit)
{
    size_t reserve = MIN(limit / 8, 64 * MIB);
    *budget = (server_budget){
        .limit = limit,
        .reserve = reserve,
        .small = MIN(reserve, MIB),
        .lasting = server_account_of(budget, 0),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
    };
    server_cache_init(&budget->cache);
    TAILQ_INIT(&budget->ranking);
}

void server_budget_destroy(server_budget *budget)
{
    server_budget_trim(budget, NEVER);
}

server_memory_use server_budget_use(server_budget *budget)
{
    pthread_mutex_lock(&budget->lock);
    size_t lasting = budget->lasting.held;
    server_memory_use use = {budget->used - lasting, lasting, budget->cache.size};
    pthread_mutex_unlock(&budget->lock);
    return use;
}

size_t server_budget_ceiling(server_budget *budget)
{
    pthread_mutex_lock(&budget->lock);
    size_t most = ceiling(budget);
    pthread_mutex_unlock(&budget->lock);
    return most;
}

void server_budget_trim(server_budget *budget, int64_t unused_since)
{
    server_block_list evicted = TAILQ_HEAD_INITIALIZER(evicted);
    pthread_mutex_lock(&budget->lock);
    server_cache_expire(&budget->cache, unused_since, &evicted);
    pthread_mutex_unlock(&budget->lock);
    server_unmap_all(&evicted);
}
