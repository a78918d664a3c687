#include "server/memory/budget.h"

#include "ops/core/error.h"
#include "ops/core/parallel.h"

/* How long a request other than the oldest waits for memory. */
#define BRIEF_WAIT (250 * MILLISECOND)
/* Past this size, the cache gives up as much as is mapped in spite of it. */
#define MODEST_CACHE (64 * MIB)

/* ---- With the lock held ---- */

static size_t ceiling(const server_budget *budget)
{
    return budget->limit - budget->reserve - budget->lasting.held;
}

static bool is_oldest(const server_account *account)
{
    return account == TAILQ_FIRST(&account->budget->ranking);
}

static bool is_outranked(const server_account *account)
{
    return account->is_ranked && !is_oldest(account) &&
           TAILQ_FIRST(&account->budget->ranking)->is_short;
}

/* Ranks the account if `size` more makes it large, and returns what it may take now. */
static size_t allowance(server_account *account, size_t size)
{
    server_budget *budget = account->budget;
    bool is_lasting = account == &budget->lasting;
    if (!is_lasting && !account->is_ranked) {
        if (!account->expects_much && size <= budget->small - account->held)
            return MIN(budget->limit - budget->used, budget->small - account->held);
        account->is_ranked = true;
        TAILQ_INSERT_TAIL(&budget->ranking, account, link);
    }
    size_t shared = budget->limit - budget->reserve;
    return is_outranked(account) ? 0 : shared - MIN(shared, budget->used);
}

static void hold(server_account *account, size_t size)
{
    account->held += size;
    account->budget->used += size;
    if (account->is_short)
        pthread_cond_broadcast(&account->budget->changed);
    account->is_short = false;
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
    bool is_lasting = account == &budget->lasting;
    size_t held = is_lasting ? 0 : account->held, most = ceiling(budget);
    if ((is_lasting || account->is_ranked) && size > most - MIN(most, held))
        return ops_error_set(error, OPS_TOO_LARGE, NULL,
                             "this needs at least %.1f MiB of memory, but --memory leaves %.1f MiB",
                             ((double)held + (double)size) / MIB, (double)most / MIB);
    account->is_short = true;
    if (!account->first_short_at)
        account->first_short_at = ops_now();
    return ops_error_set(error, OPS_NO_MEMORY, NULL,
                         "other requests hold the memory that this one needs; try again shortly");
}

static int64_t end_of_patience(const server_account *account)
{
    if (is_oldest(account))
        return account->deadline;
    return MIN(account->deadline, account->first_short_at + BRIEF_WAIT);
}

static bool wait_for_allowance(server_account *account, size_t size, ops_error *error)
{
    server_budget *budget = account->budget;
    ops_error shortage;
    while (size > allowance(account, size)) {
        refuse(account, size, &shortage);
        int64_t until = end_of_patience(account);
        if (shortage.status != OPS_NO_MEMORY || !account->may_block || ops_now() >= until) {
            account->is_short = false;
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
    void *block = allowed ? take_cached(account, &rounded) : NULL;
    if (block || !allowed) {
        pthread_mutex_unlock(&budget->lock);
    } else {
        hold_fresh_and_unlock(account, rounded);
        if ((block = server_map(rounded))) {
            server_use_huge_pages(block, rounded, true);
        } else {
            server_account_refund(account, rounded);
            ops_error_set(error, OPS_NO_MEMORY, NULL, "the system is out of memory");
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
    if (!account->is_ranked)
        return;
    server_budget *budget = account->budget;
    pthread_mutex_lock(&budget->lock);
    TAILQ_REMOVE(&budget->ranking, account, link);
    account->is_ranked = account->expects_much = account->is_short = false;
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
    bool may_retry = account->is_short && ops_now() < end_of_patience(account);
    pthread_mutex_unlock(&account->budget->lock);
    return may_retry;
}

bool server_account_should_yield(server_account *account)
{
    pthread_mutex_lock(&account->budget->lock);
    bool should_yield = account->held && is_outranked(account);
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
