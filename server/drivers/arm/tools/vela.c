/* Talks to vela_adapter.py, which is started for the first compile and kept. */
#include <errno.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "server/drivers/arm/tools/tools.h"

static const uint8_t adapter_source[] = {
#embed "vela_adapter.py" suffix(, 0)
};

static struct {
    pid_t process;
    FILE *channel; /* nullptr while none is running */
} adapter;

void vela_describe(driver_backend *backend)
{
    tool_require(backend, "ethos-u-vela");
    setenv("OPENBLAS_NUM_THREADS", "1",
           true); /* the adapter forks, so NumPy must start no thread */
}

/* Gives 0 or an error number. */
static int spawn_adapter(int socket)
{
    driver_path python = driver_tool_path("bin/python");
    char *const arguments[] = {python.text, "-I", "-c", (char *)adapter_source, nullptr};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    bool prepared = posix_spawn_file_actions_adddup2(&actions, socket, STDIN_FILENO) == 0 &&
                    posix_spawn_file_actions_adddup2(&actions, socket, STDOUT_FILENO) == 0;
    int failure =
        prepared ? posix_spawn(&adapter.process, python.text, &actions, nullptr, arguments, environ)
                 : ENOMEM;
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

static bool start_adapter(driver_error *error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return driver_fail(error, DRIVER_FAILED, "cannot start Vela: %s", strerror(errno));
    FILE *channel = fdopen(ends[0], "r");
    int failure = channel ? spawn_adapter(ends[1]) : ENOMEM;
    close(ends[1]);
    if (failure) {
        (void)(channel ? fclose(channel) : close(ends[0]));
        return driver_fail(error, DRIVER_FAILED, "cannot start Vela: %s", strerror(failure));
    }
    adapter.channel = channel;
    return true;
}

static void forget_adapter(void)
{
    fclose(adapter.channel);
    adapter.channel = nullptr;
}

static bool ask(const char *request, char *reply, int size, driver_error *error)
{
    if (adapter.channel && waitpid(adapter.process, nullptr, WNOHANG) != 0)
        forget_adapter();
    if (!adapter.channel && !start_adapter(error))
        return false;
    if (send(fileno(adapter.channel), request, strlen(request), MSG_NOSIGNAL) >= 0 &&
        fgets(reply, size, adapter.channel)) {
        reply[strcspn(reply, "\n")] = '\0';
        return true;
    }
    forget_adapter();
    waitpid(adapter.process, nullptr, 0);
    return driver_fail(error, DRIVER_FAILED, "Vela's process ended; the server's log may say why");
}

bool vela_compile(const tool_folder *folder, tosa_bytes file, vela_options options,
                  ops_arena *arena, driver_program *program)
{
    char request[PATH_MAX + 200], reply[700];
    snprintf(request, sizeof request, "%s-%s %s %s %s\n", options.accelerator, options.macs,
             options.system_config, options.memory_mode, folder->path.text);
    if (!tool_write(folder, "graph.tosa", file) ||
        !ask(request, reply, sizeof reply, folder->error))
        return false;

    char *rest = reply;
    const char *verdict = strsep(&rest, " ");
    if (!rest || strcmp(verdict, "compiled") != 0)
        return driver_fail(folder->error,
                           strcmp(verdict, "refused") == 0 ? DRIVER_CANNOT : DRIVER_FAILED,
                           "Vela %s: %s", verdict, rest ? rest : "it gave no reason");

    tosa_bytes commands;
    if (!tool_read(folder, "commands", arena, &commands))
        return false;
    program->format = "ethos-u-command-stream";
    program->artifact = commands.at;
    program->artifact_size = commands.size;
    program->estimate.given = true;
    program->estimate.cycles = (int64_t)strtod(rest, &rest);
    program->estimate.seconds = strtod(rest, &rest);
    program->estimate.sram_bytes = (int64_t)strtod(rest, &rest);
    return true;
}
