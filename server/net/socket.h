/* Sockets at the address that --host and --port give. */
#pragma once

#include <netdb.h>

#include "server/options.h"

typedef struct {
    struct sockaddr_storage storage;
    socklen_t size;
} server_address;

/* Numeric, returned by value. */
typedef struct {
    char host[64], port[8];
} server_address_text;

server_address_text server_describe_address(const server_address *address);

typedef bool server_socket_use(int fd, const struct addrinfo *address);

/* The first socket for which `use` succeeds; or -1, with "cannot <verb> ..." on standard error. */
int server_open_socket(const server_options *options, const char *verb, server_socket_use *use);
