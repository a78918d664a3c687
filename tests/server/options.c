#include <stdlib.h>

#include "server/machine.h"
#include "tests/server/client.h"

TEST(the_defaults)
{
    const server_options *options = test_options("");
    server_machine machine = server_measure_machine();
    ck_assert_str_eq(options->host, "127.0.0.1");
    ck_assert_int_eq(options->port, 8080);
    ck_assert_int_eq(options->threads, machine.cpus);
    ck_assert_uint_eq(options->max_body, 256 * MIB);
    ck_assert_uint_eq(options->memory, machine.memory / 2);
    ck_assert_int_eq(options->timeout, 60 * SECOND);
}

TEST(sizes_and_times_as_people_write_them)
{
    ck_assert_uint_eq(test_options("--max-body 1000")->max_body, 1000);
    ck_assert_uint_eq(test_options("--max-body=64k")->max_body, 64 * KIB);
    ck_assert_uint_eq(test_options("--max-body 512Mi")->max_body, 512 * MIB);
    ck_assert_uint_eq(test_options("--max-body 1.5GB")->max_body, 1536 * MIB);
    ck_assert_int_eq(test_options("--timeout 0.5")->timeout, 500 * MILLISECOND);
    ck_assert_int_eq(test_options("--timeout 250ms")->timeout, 250 * MILLISECOND);
    ck_assert_int_eq(test_options("--timeout 2m")->timeout, 120 * SECOND);
}

TEST(wrong_values_are_refused)
{
    static const char *const wrong[] = {
        "--max-body -1",   "--max-body 1X",
        "--max-body 0x10", "--max-body M",
        "--memory 1K",     "--timeout nan",
        "--timeout 0",     "--threads 1.5",
        "--port 80x",      "--port --threads 1",
        "--access-log=2",  "--host=",
        "stray",           "--allow-origin https://*.example",
    };
    ck_assert_ptr_nonnull(freopen("/dev/null", "w", stderr));
    for (int i = 0; i < COUNT_OF(wrong); i++)
        ck_assert_msg(!test_options(wrong[i]), "%s was accepted", wrong[i]);
}

TEST(lists_repeat_or_have_commas_and_flags_replace_the_variable)
{
    setenv("OPSERVE_DRIVER", "arm, ort,exec:ssh -L a,b board", 1);
    const server_list *drivers = &test_options("")->drivers;
    ck_assert_int_eq(drivers->count, 3);
    ck_assert_str_eq(drivers->at[1], "ort");
    ck_assert_str_eq(drivers->at[2], "exec:ssh -L a,b board");
    drivers = &test_options("--driver a --driver b")->drivers;
    ck_assert_int_eq(drivers->count, 2);
    ck_assert_str_eq(drivers->at[1], "b");
    unsetenv("OPSERVE_DRIVER");
}

TEST(the_port_variable_of_a_kubernetes_service_is_passed_over)
{
    setenv("OPSERVE_PORT", "tcp://10.96.0.7:80", 1);
    ck_assert_int_eq(test_options("")->port, 8080);
    setenv("OPSERVE_PORT", "9000", 1);
    ck_assert_int_eq(test_options("")->port, 9000);
    unsetenv("OPSERVE_PORT");
}

TEST_EACH(cgroup_limits_apply_from_every_ancestor, 2)
{
    static const char *const trees[] = {"tests/server/cgroups/v1", "tests/server/cgroups/v2"};
    char membership[64];
    snprintf(membership, sizeof membership, "%s/membership", trees[_i]);
    server_machine machine = {64, 1024 * MIB};
    server_apply_cgroups(&machine, membership, trees[_i]);
    ck_assert_int_eq(machine.cpus, 3);
    ck_assert_uint_eq(machine.memory, 512 * MIB);
}
