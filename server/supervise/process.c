#include "server/supervise/process.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PIPE_BYTES = 1 << 20, OPEN_FOLDERS = 16 };

/* A driver that needs no files works on a read-only machine too, so failure is no error. */
static void make_folder(server_process *process)
{
    const char *parent = getenv("TMPDIR");
    snprintf(process->folder, sizeof process->folder, "%s/opserve-driver-XXXXXX",
             parent && *parent ? parent : P_tmpdir);
    if (!mkdtemp(process->folder))
        process->folder[0] = '\0';
}

static int remove_entry(const char *path, const struct stat *, int, struct FTW *)
{
    remove(path);
    return 0;
}

static void release(server_process *process)
{
    close(process->to);
    close(process->from);
    if (process->folder[0])
        nftw(process->folder, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

/* The server's own, with `setting` in place of TMPDIR. From malloc. */
static char **environment_with(char *setting)
{
    size_t count = 0;
    while (environ[count])
        count++;
    char **copy = calloc(count + 2, sizeof *copy), **next = copy;
    for (size_t i = 0; copy && i < count; i++)
        if (!setting || strncmp(environ[i], "TMPDIR=", strlen("TMPDIR=")) != 0)
            *next++ = environ[i];
    if (copy)
        *next = setting;
    return copy;
}

/* In a process group of its own, with default signals and only the three standard descriptors. */
static int spawn_with(server_process *process, char *const *argv, int input, int output)
{
    char setting[sizeof "TMPDIR=" + sizeof process->folder];
    snprintf(setting, sizeof setting, "TMPDIR=%s", process->folder);
    char **environment = environment_with(process->folder[0] ? setting : nullptr);

    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK |
                                              POSIX_SPAWN_SETSIGDEF);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);

    int error = ENOMEM;
    if (environment && posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO) == 0 &&
        posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO) == 0 &&
        posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1) == 0)
        error = posix_spawn(&process->pid, argv[0], &actions, &attributes, argv, environment);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    free(environment);
    return error;
}

static void configure_pipe(int descriptor)
{
    fcntl(descriptor, F_SETFL, O_NONBLOCK);
    fcntl(descriptor, F_SETPIPE_SZ, PIPE_BYTES); /* fewer switches for large tensors */
}

int server_spawn(server_process *process, char *const *argv)
{
    int input[2], output[2];
    if (pipe2(input, O_CLOEXEC) != 0)
        return errno;
    if (pipe2(output, O_CLOEXEC) != 0) {
        int error = errno;
        close(input[0]);
        close(input[1]);
        return error;
    }
    process->to = input[1];
    process->from = output[0];
    configure_pipe(process->to);
    configure_pipe(process->from);
    make_folder(process);

    int error = spawn_with(process, argv, input[0], output[1]);
    close(input[0]);
    close(output[1]);
    if (error)
        release(process);
    return error;
}

api_pointer server_await_exit(const server_process *process)
{
    siginfo_t info = {};
    while (waitid(P_PID, (id_t)process->pid, &info, WEXITED | WNOWAIT) != 0 && errno == EINTR)
        continue;
    api_pointer how;
    snprintf(how.text, sizeof how.text, "%s %d",
             info.si_code == CLD_EXITED ? "exited with status" : "ended on signal", info.si_status);
    return how;
}

void server_signal(const server_process *process, int signal)
{
    kill(-process->pid, signal);
    kill(process->pid, signal); /* in case it left its group */
}

void server_reap(server_process *process)
{
    while (waitpid(process->pid, nullptr, 0) < 0 && errno == EINTR)
        continue;
    release(process);
}
