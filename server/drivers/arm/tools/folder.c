#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "server/drivers/arm/tools/tool.h"

#define LOG "tool.log"

static bool fail(const tool_folder *folder, const char *action, const char *name, int number)
{
    return driver_fail(folder->error, DRIVER_FAILED, "cannot %s %s: %s", action, name,
                       strerror(number));
}

bool tool_make_folder(tool_folder *folder, driver_error *error)
{
    const char *parent = getenv("TMPDIR");
    folder->error = error;
    snprintf(folder->path.text, sizeof folder->path.text, "%s/arm-XXXXXX",
             parent ? parent : P_tmpdir);
    return mkdtemp(folder->path.text) || fail(folder, "make", "a temporary folder", errno);
}

static int remove_entry(const char *path, const struct stat *, int, struct FTW *)
{
    return remove(path);
}

void tool_remove_folder(const tool_folder *folder)
{
    nftw(folder->path.text, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

FILE *tool_open(const tool_folder *folder, const char *name, const char *mode)
{
    char path[sizeof folder->path.text + NAME_MAX + 1];
    snprintf(path, sizeof path, "%s/%s", folder->path.text, name);
    FILE *file = fopen(path, mode);
    if (!file)
        fail(folder, "open", name, errno);
    return file;
}

bool tool_close(const tool_folder *folder, FILE *file)
{
    bool failed = ferror(file);
    return (fclose(file) == 0 && !failed) || fail(folder, "use", "a temporary file", errno);
}

bool tool_write(const tool_folder *folder, const char *name, tosa_bytes bytes)
{
    FILE *file = tool_open(folder, name, "w");
    if (!file)
        return false;
    fwrite(bytes.at, 1, bytes.size, file);
    return tool_close(folder, file);
}

bool tool_read(const tool_folder *folder, const char *name, ops_arena *arena, tosa_bytes *bytes)
{
    FILE *file = tool_open(folder, name, "r");
    if (!file)
        return false;
    struct stat status;
    void *data =
        fstat(fileno(file), &status) == 0 ? ops_arena_alloc(arena, status.st_size) : nullptr;
    if (data)
        *bytes = (tosa_bytes){data, fread(data, 1, status.st_size, file)};
    return tool_close(folder, file) && (data || fail(folder, "read", name, ENOMEM));
}

static bool fail_with_log(const tool_folder *folder, const char *program, int status)
{
    char said[600] = "", line[sizeof said];
    FILE *log = tool_open(folder, LOG, "r");
    /* Every run begins with warnings that TOSA 1.0 is not the newest. */
    while (log && fgets(line, sizeof line, log))
        if (strncmp(line, "WARNING", strlen("WARNING")) != 0)
            strncat(said, line, sizeof said - strlen(said) - 1);
    if (log)
        fclose(log);
    for (char *letter = said; *letter; letter++)
        if (*letter < ' ' || *letter > '~')
            *letter = ' ';
    return driver_fail(folder->error, DRIVER_FAILED, "%s ended with %s %d: %s", basename(program),
                       WIFEXITED(status) ? "status" : "signal",
                       WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status), said);
}

bool tool_run(const tool_folder *folder, const char *const *arguments,
              const char *const *environment)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    bool prepared =
        posix_spawn_file_actions_addchdir_np(&actions, folder->path.text) == 0 &&
        posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0) == 0 &&
        posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, LOG, O_WRONLY | O_CREAT | O_TRUNC,
                                         S_IRUSR | S_IWUSR) == 0 &&
        posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO) == 0;
    pid_t child = 0;
    int failure = prepared ? posix_spawn(&child, arguments[0], &actions, nullptr,
                                         (char *const *)arguments, (char *const *)environment)
                           : ENOMEM;
    posix_spawn_file_actions_destroy(&actions);
    if (failure)
        return fail(folder, "start", basename(arguments[0]), failure);

    int status = 0;
    if (TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0)
        return fail(folder, "wait for", basename(arguments[0]), errno);
    return status == 0 || fail_with_log(folder, arguments[0], status);
}
