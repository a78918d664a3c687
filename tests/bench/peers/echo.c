/* The floor for HTTP: libmicrohttpd reading a body and sending its first bytes back, as many as the
 * path says, from one buffer that is kept.  usage: echo PORT */
#include <arpa/inet.h>
#include <microhttpd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char buffer[128 << 20];

static enum MHD_Result answer(void *, struct MHD_Connection *connection, const char *path,
                              const char *, const char *, const char *piece, size_t *piece_size,
                              void **end)
{
    if (!*end) {
        *end = buffer;
        return MHD_YES;
    }
    if (*piece_size) {
        if (*piece_size > (size_t)(buffer + sizeof buffer - (char *)*end))
            return MHD_NO;
        *end = mempcpy(*end, piece, *piece_size);
        *piece_size = 0;
        return MHD_YES;
    }
    size_t size = strtoul(path + 1, nullptr, 10) % sizeof buffer;
    struct MHD_Response *reply =
        MHD_create_response_from_buffer(size, buffer, MHD_RESPMEM_PERSISTENT);
    enum MHD_Result queued = MHD_queue_response(connection, MHD_HTTP_OK, reply);
    MHD_destroy_response(reply);
    return queued;
}

int main(int count, char **arguments)
{
    if (count != 2)
        return EXIT_FAILURE;
    struct sockaddr_in address = {
        AF_INET, htons((uint16_t)strtol(arguments[1], nullptr, 10)), {htonl(INADDR_LOOPBACK)}};
    if (!MHD_start_daemon(MHD_USE_EPOLL_INTERNAL_THREAD, 0, nullptr, nullptr, answer, nullptr,
                          MHD_OPTION_SOCK_ADDR, &address, MHD_OPTION_END))
        return EXIT_FAILURE;
    return pause();
}
