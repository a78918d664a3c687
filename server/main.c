#include <malloc.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "server/health_check.h"
#include "server/models.h"
#include "server/server.h"
#include "server/supervise/supervise.h"

enum { EXIT_USAGE = 2 };

static void await_stop(server *running, const sigset_t *signals)
{
    for (;;) {
        int received = sigtimedwait(signals, nullptr, &(struct timespec){.tv_sec = 1});
        if (received == SIGTERM || received == SIGINT)
            return;
        if (received == SIGHUP)
            server_models_reload(running->models);
        else
            server_tidy(running);
    }
}

/* The default action would do nothing in a container's first process. */
static void quit(int number)
{
    _Exit(128 + number);
}

/* Left alone, libgomp's threads spin for some 10 ms after each kernel, so that a trickle of
 * requests keeps every core busy. It reads its settings before main, so the program must start
 * again. */
static void shorten_spinning(char **argv)
{
    if (!getenv("OMP_WAIT_POLICY") && !getenv("GOMP_SPINCOUNT") &&
        setenv("GOMP_SPINCOUNT", "10000", true) == 0)
        execv((const char *)getauxval(AT_EXECFN), argv); // NOLINT(performance-no-int-to-ptr)
}

static int serve(const server_options *options, char **argv)
{
    if (options->threads > 1)
        shorten_spinning(argv);
    /* Left alone, these two rise with use, and freed memory stays with the process. */
    mallopt(M_MMAP_THRESHOLD, 4 * MIB);
    mallopt(M_TRIM_THRESHOLD, MIB);

    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGHUP);
    pthread_sigmask(SIG_BLOCK, &signals, nullptr);

    server *running = server_start(options);
    if (!running)
        return EXIT_FAILURE;
    printf("opserve " OPS_VERSION " listening on %s\n", running->url);
    fflush(stdout);
    await_stop(running, &signals);

    /* A second Ctrl-C does not wait for the drain. */
    signal(SIGINT, quit);
    sigdelset(&signals, SIGINT);
    pthread_sigmask(SIG_SETMASK, &signals, nullptr);
    server_stop(running);
    return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    static server_options options;
    signal(SIGPIPE, SIG_IGN);
    if (!server_read_options(&options, argc, argv))
        return EXIT_USAGE;
    if (options.help)
        server_print_help(stdout);
    else if (options.version)
        puts("opserve " OPS_VERSION);
    else if (options.health_check)
        return server_check_health(&options) ? EXIT_SUCCESS : EXIT_FAILURE;
    else if (options.check_driver)
        return server_check_driver(options.check_driver);
    else
        return serve(&options, argv);
    return EXIT_SUCCESS;
}
