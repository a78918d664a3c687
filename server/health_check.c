#include "server/health_check.h"

#include <errno.h>
#include <gnutls/gnutls.h>
#include <string.h>
#include <unistd.h>

#include "server/net/socket.h"

enum { PATIENCE_SECONDS = 5, REPLY_SIZE = 256 };

static const char question[] =
    "GET /readyz HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n";

static bool ask(int fd, char reply[REPLY_SIZE])
{
    return send(fd, question, strlen(question), MSG_NOSIGNAL) > 0 &&
           recv(fd, reply, REPLY_SIZE - 1, 0) > 0;
}

/* The certificate is not checked: it names the public host, and nothing secret is sent. */
static bool ask_over_tls(int fd, char reply[REPLY_SIZE])
{
    gnutls_certificate_credentials_t credentials;
    gnutls_session_t session;
    if (gnutls_certificate_allocate_credentials(&credentials) < 0)
        return false;
    bool is_answered = false;
    if (gnutls_init(&session, GNUTLS_CLIENT | GNUTLS_NO_TICKETS) >= 0) {
        gnutls_set_default_priority(session);
        gnutls_credentials_set(session, GNUTLS_CRD_CERTIFICATE, credentials);
        gnutls_transport_set_int(session, fd);
        is_answered = gnutls_handshake(session) >= 0 &&
                      gnutls_record_send(session, question, strlen(question)) > 0 &&
                      gnutls_record_recv(session, reply, REPLY_SIZE - 1) > 0;
        gnutls_deinit(session);
    }
    gnutls_certificate_free_credentials(credentials);
    return is_answered;
}

static bool connect_with_limit(int fd, const struct addrinfo *address)
{
    struct timeval limit = {.tv_sec = PATIENCE_SECONDS};
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
    return connect(fd, address->ai_addr, address->ai_addrlen) == 0;
}

bool server_check_health(const server_options *options)
{
    int fd = server_open_socket(options, "connect to", connect_with_limit);
    if (fd < 0)
        return false;
    char reply[REPLY_SIZE] = "";
    bool is_answered = options->tls_cert ? ask_over_tls(fd, reply) : ask(fd, reply);
    close(fd);
    if (!is_answered)
        return server_complain("/readyz did not answer");
    return strncmp(reply, "HTTP/1.1 200", 12) == 0 ||
           server_complain("/readyz answered %.*s", (int)strcspn(reply, "\r"), reply);
}
