#include "server/supervise/keeper.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "ops/core/parallel.h"
#include "ops/core/tensor.h"
#include "server/common.h"

constexpr int64_t USUAL_START = 3 * SECOND;
constexpr int64_t START_LIMIT = 60 * SECOND;
constexpr int64_t STOP_LIMIT = SECOND;
constexpr int64_t FIRST_PAUSE = 100 * MILLISECOND;
constexpr int64_t LONGEST_PAUSE = 10 * SECOND;
constexpr int64_t PAUSE_WORTH_WAITING = SECOND; /* a request sits out a pause that is this short */

/* With the lock held. False once the deadline, unless that is 0, has passed. */
static bool await_change(server_keeper *keeper, int64_t deadline)
{
    if (!deadline)
        return pthread_cond_wait(&keeper->changed, &keeper->lock) == 0;
    struct timespec until = server_timespec(deadline);
    return pthread_cond_clockwait(&keeper->changed, &keeper->lock, CLOCK_MONOTONIC, &until) == 0;
}

static void set_state(server_keeper *keeper, server_driver_state state)
{
    keeper->state = state;
    keeper->restart_at = 0;
    pthread_cond_broadcast(&keeper->changed);
}

/* ---- The channel ---- */

static bool is_worth_waiting_for(const server_keeper *keeper, int failed_starts)
{
    return !keeper->is_stopping && keeper->failed_starts == failed_starts &&
           keeper->restart_at <= ops_now() + PAUSE_WORTH_WAITING;
}

static bool take(api_channel *channel, int64_t deadline, api_problem *problem)
{
    server_keeper *keeper = (server_keeper *)channel;
    pthread_mutex_lock(&keeper->lock);
    int failed_starts = keeper->failed_starts;
    /* A request with no time left must not get the driver, or its timeout would kill it. */
    bool ok = true, in_time = !deadline || ops_now() < deadline;
    while (ok && in_time && (keeper->state != SERVER_DRIVER_UP || keeper->is_lent)) {
        if (is_worth_waiting_for(keeper, failed_starts))
            in_time = await_change(keeper, deadline);
        else
            ok = api_fail(problem, API_DRIVER_FAILED, nullptr, "%s", keeper->trouble.text);
    }
    if (!in_time)
        ok = api_fail(problem, API_TIMEOUT, nullptr, "driver %s was %s until the deadline",
                      channel->name, keeper->state == SERVER_DRIVER_UP ? "busy" : "starting");
    keeper->is_lent |= ok;
    pthread_mutex_unlock(&keeper->lock);
    return ok;
}

static bool send_message(api_channel *channel, api_trip *trip, api_problem *problem)
{
    return server_send(&((server_keeper *)channel)->process, channel, trip, problem);
}

static void give_back(api_channel *channel, api_channel_health health)
{
    server_keeper *keeper = (server_keeper *)channel;
    pthread_mutex_lock(&keeper->lock);
    keeper->is_lent = false;
    if (health == API_CHANNEL_SOUND)
        keeper->failures = 0;
    if (health == API_CHANNEL_BROKEN)
        server_signal(&keeper->process, SIGKILL);
    set_state(keeper, health == API_CHANNEL_BROKEN ? SERVER_DRIVER_DOWN : keeper->state);
    pthread_mutex_unlock(&keeper->lock);
}

static void settle(api_channel *channel)
{
    server_keeper *keeper = (server_keeper *)channel;
    pthread_mutex_lock(&keeper->lock);
    while (keeper->state != SERVER_DRIVER_UP && keeper->failures == 0 &&
           await_change(keeper, keeper->created_at + USUAL_START))
        continue;
    pthread_mutex_unlock(&keeper->lock);
}

static api_pointer trouble(api_channel *channel)
{
    server_keeper *keeper = (server_keeper *)channel;
    pthread_mutex_lock(&keeper->lock);
    api_pointer text = keeper->state == SERVER_DRIVER_UP ? (api_pointer){""} : keeper->trouble;
    pthread_mutex_unlock(&keeper->lock);
    return text;
}

/* ---- The thread. It holds the lock except while it waits. ---- */

static void note_trouble(server_keeper *keeper, const char *what)
{
    api_problem problem;
    api_fail_driver(&problem, &keeper->channel, "%s", what);
    snprintf(keeper->trouble.text, sizeof keeper->trouble.text, "%.250s", problem.detail);
}

static bool greet(server_keeper *keeper, api_problem *problem)
{
    pthread_mutex_unlock(&keeper->lock);
    bool ok =
        api_describe_driver(keeper->registry, keeper->index, ops_now() + START_LIMIT, problem);
    if (ok && !api_check_backends(keeper->registry, problem) && problem->kind != API_NOT_READY)
        server_complain("--backend: %s", problem->detail);
    pthread_mutex_lock(&keeper->lock);
    return ok;
}

static api_pointer outlive_process(server_keeper *keeper)
{
    pthread_mutex_unlock(&keeper->lock);
    api_pointer how = server_await_exit(&keeper->process);
    pthread_mutex_lock(&keeper->lock);
    server_signal(&keeper->process, SIGKILL);
    set_state(keeper, SERVER_DRIVER_DOWN);
    while (keeper->is_lent)
        await_change(keeper, 0);
    server_reap(&keeper->process);
    keeper->has_process = false;
    return how;
}

/* Starts the process, and returns when it is gone: whether it had come up. */
static bool live_once(server_keeper *keeper)
{
    api_problem problem;
    set_state(keeper, SERVER_DRIVER_STARTING);
    int error = server_spawn(&keeper->process, keeper->argv);
    if (error) {
        snprintf(problem.detail, sizeof problem.detail, "cannot be started: %s",
                 strerrordesc_np(error));
        note_trouble(keeper, problem.detail);
        return false;
    }
    keeper->has_process = true;
    bool came_up = greet(keeper, &problem);
    if (came_up) {
        note_trouble(keeper, "is restarting");
        set_state(keeper, SERVER_DRIVER_UP);
    } else {
        server_signal(&keeper->process, SIGKILL);
    }

    api_pointer how = outlive_process(keeper);
    if (came_up)
        note_trouble(keeper, how.text);
    else
        snprintf(keeper->trouble.text, sizeof keeper->trouble.text, "%.220s (%.28s)",
                 problem.detail, how.text);
    return came_up;
}

/* The first failure costs no pause; each further one in a row doubles it. */
static int64_t pause_after(int failures)
{
    return failures < 2 ? 0 : ops_min(FIRST_PAUSE << ops_min(failures - 2, 16), LONGEST_PAUSE);
}

static void *keep(void *argument)
{
    server_keeper *keeper = argument;
    pthread_mutex_lock(&keeper->lock);
    while (!keeper->is_stopping) {
        keeper->failed_starts += !live_once(keeper);
        int64_t pause = pause_after(++keeper->failures);
        set_state(keeper, SERVER_DRIVER_DOWN);
        keeper->restart_at = ops_now() + pause;
        if (!keeper->is_stopping)
            server_complain("%s; restarting it in %g s", keeper->trouble.text,
                            (double)pause / SECOND);
        while (!keeper->is_stopping && await_change(keeper, keeper->restart_at))
            continue;
    }
    note_trouble(keeper, "was stopped");
    pthread_mutex_unlock(&keeper->lock);
    return nullptr;
}

/* ---- Starting and stopping ---- */

/* "arm" is the program opserve-driver-arm beside this one. */
static bool find_program(server_keeper *keeper, const char *name)
{
    char self[PATH_MAX - 80] = "";
    if (readlink("/proc/self/exe", self, sizeof self - 1) <= 0)
        return server_complain("--driver %s: cannot tell where this program is: %m", name);
    *strrchr(self, '/') = '\0';
    snprintf(keeper->program, sizeof keeper->program, "%s/opserve-driver-%.40s", self, name);
    if (!strchr(name, '/') && access(keeper->program, X_OK) == 0)
        return true;
    return server_complain("--driver %s: there is no %s; give arm, ort or exec:COMMAND", name,
                           keeper->program);
}

bool server_init_keeper(server_keeper *keeper, const char *spec, int index)
{
    *keeper = (server_keeper){
        .channel = {keeper->name, take, send_message, give_back, settle, trouble},
        .argv = {keeper->program},
        .index = index,
        .created_at = ops_now(),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
    };
    bool is_command = strncmp(spec, "exec:", strlen("exec:")) == 0;
    if (is_command)
        snprintf(keeper->name, sizeof keeper->name, "exec-%d", index + 1);
    else
        snprintf(keeper->name, sizeof keeper->name, "%s", spec);
    note_trouble(keeper, "is starting");
    if (!is_command)
        return find_program(keeper, spec);

    keeper->argv[0] = "/bin/sh";
    keeper->argv[1] = "-c";
    keeper->argv[2] = (char *)spec + strlen("exec:");
    return *keeper->argv[2] || server_complain("--driver exec: needs a command after the colon");
}

bool server_start_keeper(server_keeper *keeper, struct api_backends *registry)
{
    keeper->registry = registry;
    keeper->has_thread = pthread_create(&keeper->thread, nullptr, keep, keeper) == 0;
    return keeper->has_thread ||
           server_complain("cannot start a thread for driver %s", keeper->name);
}

void server_stop_keeper(server_keeper *keeper)
{
    if (!keeper->has_thread)
        return;
    pthread_mutex_lock(&keeper->lock);
    keeper->is_stopping = true;
    pthread_cond_broadcast(&keeper->changed);
    if (keeper->has_process)
        server_signal(&keeper->process, SIGTERM);
    int64_t deadline = ops_now() + STOP_LIMIT;
    while (keeper->has_process && await_change(keeper, deadline))
        continue;
    if (keeper->has_process)
        server_signal(&keeper->process, SIGKILL);
    pthread_mutex_unlock(&keeper->lock);
    pthread_join(keeper->thread, nullptr);
    keeper->has_thread = false;
}
