#include "tests/server/client.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>

const server_options *test_options(const char *flags)
{
    static server_options options;
    static char text[512];
    snprintf(text, sizeof text, "opserve %s", flags);
    char *words[32], *rest;
    int count = 0;
    for (char *word = strtok_r(text, " ", &rest); word; word = strtok_r(nullptr, " ", &rest))
        words[count++] = word;
    return server_read_options(&options, count, words) ? &options : nullptr;
}

server *test_server(const char *flags)
{
    char all[256];
    snprintf(all, sizeof all, "--host 127.0.0.1 --port 0 %s", flags);
    const server_options *options = test_options(all);
    server *running = options ? server_start(options) : nullptr;
    ck_assert_ptr_nonnull(running);
    return running;
}

int test_connect(const server *running)
{
    long port = strtol(strrchr(running->url, ':') + 1, nullptr, 10);
    struct sockaddr_in address = {AF_INET, htons((uint16_t)port), {htonl(INADDR_LOOPBACK)}};
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    EXPECT(fd >= 0 && connect(fd, (struct sockaddr *)&address, sizeof address) == 0,
           "cannot connect");
    return fd;
}

static char buffer[4 * MIB];

static test_reply receive(int fd)
{
    size_t size = 0;
    for (ssize_t count; (count = recv(fd, buffer + size, sizeof buffer - 1 - size, 0)) > 0;) {
        buffer[size += (size_t)count] = '\0';
        char *blank = strstr(buffer, "\r\n\r\n"), *length = strstr(buffer, "Content-Length: ");
        if (blank && length && buffer + size == blank + 4 + strtol(length + 16, nullptr, 10)) {
            blank[2] = '\0';
            return (test_reply){(int)strtol(buffer + 9, nullptr, 10), buffer, blank + 4};
        }
    }
    return (test_reply){0, "", ""};
}

test_reply test_ask(int fd, const char *method, const char *path, const char *body, size_t size)
{
    size = MAX(size, strlen(body));
    int length = snprintf(buffer, sizeof buffer,
                          "%s %s HTTP/1.1\r\nHost: localhost\r\nContent-Length: %zu\r\n\r\n%-*s",
                          method, path, size, (int)size, body);
    send(fd, buffer, (size_t)length, MSG_NOSIGNAL);
    return receive(fd);
}
