#include <string.h>
#include <unistd.h>

#include "api/exchange.h"
#include "ops/core/parallel.h"
#include "server/memory/upload.h"
#include "tests/support/test.h"

typedef struct {
    server_account account;
    ops_arena arena;
} holder;

static server_budget budget;

static void open_holder(holder *one)
{
    one->account = server_account_of(&budget, NEVER);
    one->arena = (ops_arena){&one->account.memory};
}

static ops_status take(holder *one, size_t size)
{
    return ops_arena_alloc(&one->arena, size) ? OPS_OK : one->arena.error.status;
}

static void close_holder(holder *one)
{
    ops_arena_clear(&one->arena);
    server_account_close(&one->account);
}

TEST(too_large_is_told_from_not_now)
{
    server_budget_init(&budget, 32 * MIB);
    holder first, second, small;
    open_holder(&first), open_holder(&second), open_holder(&small);
    ck_assert_int_eq(take(&first, (size_t)1 << 55), OPS_TOO_LARGE);
    ck_assert_int_eq(take(&first, 27 * MIB), OPS_OK);
    ck_assert_int_eq(take(&first, 2 * MIB), OPS_TOO_LARGE);
    ck_assert_int_eq(take(&second, 2 * MIB), OPS_NO_MEMORY);
    ck_assert_int_eq(take(&small, 900 * KIB), OPS_OK);
    close_holder(&first);
    ck_assert_int_eq(take(&second, 2 * MIB), OPS_OK);
    close_holder(&second), close_holder(&small);
    server_budget_destroy(&budget);
}

TEST(models_lower_what_a_request_can_ever_have)
{
    server_budget_init(&budget, 32 * MIB);
    ops_arena weights = {&budget.lasting.memory};
    ck_assert_ptr_nonnull(ops_arena_alloc(&weights, 20 * MIB));
    ck_assert_ptr_null(ops_arena_alloc(&weights, 20 * MIB));
    holder request;
    open_holder(&request);
    ck_assert_int_eq(take(&request, 10 * MIB), OPS_TOO_LARGE);
    ops_arena_clear(&weights);
    ck_assert_int_eq(take(&request, 10 * MIB), OPS_OK);
    close_holder(&request);
    server_budget_destroy(&budget);
}

static void *take_more(void *one)
{
    return take(one, 15 * MIB) == OPS_OK ? one : nullptr;
}

TEST(the_oldest_waits_and_the_younger_yields)
{
    server_budget_init(&budget, 32 * MIB);
    holder oldest, younger;
    open_holder(&oldest), open_holder(&younger);
    oldest.account.may_block = younger.account.may_block = true;
    ck_assert_int_eq(take(&oldest, 10 * MIB), OPS_OK);
    ck_assert_int_eq(take(&younger, 10 * MIB), OPS_OK);
    ck_assert(!server_account_should_yield(&younger.account));

    pthread_t thread;
    pthread_create(&thread, nullptr, take_more, &oldest);
    while (!server_account_should_yield(&younger.account))
        usleep(1000);
    ck_assert_int_eq(take(&younger, 2 * MIB), OPS_NO_MEMORY); /* though it would fit */
    close_holder(&younger);
    void *result;
    pthread_join(thread, &result);
    ck_assert_ptr_nonnull(result);
    close_holder(&oldest);
    server_budget_destroy(&budget);
}

TEST(blocks_are_reused_until_they_expire)
{
    server_budget_init(&budget, 32 * MIB);
    holder one;
    open_holder(&one);
    void *first = ops_arena_alloc(&one.arena, 5 * MIB);
    int64_t before = ops_now();
    ops_arena_clear(&one.arena);
    server_budget_trim(&budget, before);
    ck_assert_ptr_eq(ops_arena_alloc(&one.arena, 5 * MIB - 100 * KIB), first);
    close_holder(&one);
    server_budget_trim(&budget, ops_now() + 1);
    ck_assert_uint_eq(server_budget_use(&budget).cached, 0);
}

TEST(use_and_cache_together_never_pass_the_limit)
{
    server_budget_init(&budget, 16 * MIB);
    holder holders[8];
    for (int i = 0; i < COUNT_OF(holders); i++)
        open_holder(&holders[i]);
    int refusals = 0;
    for (int step = 0; step < 2000; step++) {
        holder *one = &holders[test_between(0, COUNT_OF(holders) - 1)];
        if (test_between(0, 5) == 0)
            close_holder(one);
        else
            refusals += take(one, test_between(1, INT64_C(1) << test_between(10, 23))) != OPS_OK;
        server_memory_use use = server_budget_use(&budget);
        EXPECT(use.requests + use.cached <= budget.limit, "over the limit at step %d", step);
    }
    ck_assert_int_gt(refusals, 0);
    for (int i = 0; i < COUNT_OF(holders); i++)
        close_holder(&holders[i]);
    ck_assert_uint_eq(server_budget_use(&budget).requests, 0);
    server_budget_destroy(&budget);
}

TEST(an_upload_never_moves_and_is_charged_as_it_arrives)
{
    enum { PIECE = 10000, PIECES = 1000 };
    static char piece[PIECE];
    server_budget_init(&budget, 32 * MIB);
    for (int round = 0; round < 2; round++) { /* the second starts from the first's block */
        server_account account = server_account_of(&budget, NEVER);
        server_upload upload = {.expected = PIECE * PIECES, .is_exact = true};
        const char *place = nullptr;
        for (int i = 0; i < PIECES; i++) {
            ops_error error;
            memset(piece, i, sizeof piece);
            EXPECT(server_upload_append(&upload, &account, piece, PIECE, &error), "%s",
                   error.detail);
            if (i == 0) {
                place = upload.data;
                server_upload_trim(&upload, &account);
            }
            size_t ahead = server_budget_use(&budget).requests - upload.size;
            EXPECT(ahead >= API_BODY_PADDING && ahead <= MIN(2 * upload.size, 3 * MIB),
                   "charged %zu ahead of %zu", ahead, upload.size);
        }
        ck_assert_ptr_eq(upload.data, place);
        for (int i = 0; i < PIECES; i++)
            EXPECT(place[i * PIECE] == (char)i, "piece %d is lost", i);
        server_upload_free(&upload, &account);
        server_account_close(&account);
        ck_assert_uint_eq(server_budget_use(&budget).requests, 0);
    }
    server_budget_destroy(&budget);
}
