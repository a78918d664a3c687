#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/support/test.h"

enum { TIMEOUT_SECONDS = 300 }; /* catches a hang, even under an emulator */

static Suite *suite;
static uint64_t random_state;

/* SplitMix64. */
uint64_t test_random(void)
{
    uint64_t mixed = random_state += 0x9E3779B97F4A7C15;
    mixed = (mixed ^ mixed >> 30) * 0xBF58476D1CE4E5B9;
    mixed = (mixed ^ mixed >> 27) * 0x94D049BB133111EB;
    return mixed ^ mixed >> 31;
}

int64_t test_between(int64_t lowest, int64_t highest)
{
    return lowest + (int64_t)(test_random() % (uint64_t)(highest - lowest + 1));
}

void test_seed(uint64_t seed)
{
    random_state = seed;
}

static void reset_seed(void)
{
    test_seed(0);
}

void test_register(const TTest *test, int repeats)
{
    static TCase *current;
    static const char *current_file = "";
    if (!suite)
        suite = suite_create("opserve");
    if (strcmp(test->file, current_file) != 0) {
        current_file = test->file;
        current = tcase_create(current_file);
        tcase_set_timeout(current, TIMEOUT_SECONDS);
        tcase_add_checked_fixture(current, reset_seed, nullptr);
        suite_add_tcase(suite, current);
    }
    tcase_add_loop_test(current, test, 0, repeats);
}

int main(void)
{
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    int run = srunner_ntests_run(runner);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed || !run ? EXIT_FAILURE : EXIT_SUCCESS;
}
