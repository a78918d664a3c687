/* Settings, from flags and OPSERVE_* variables. */
#pragma once

#include <stdio.h>

#include "server/common.h"

enum { SERVER_MAX_LIST = 32 };

typedef struct {
    const char *at[SERVER_MAX_LIST];
    int count;
} server_list;

/* Texts are nullptr if not given, and otherwise point into the arguments or the environment. */
typedef struct {
    const char *host;
    int port, threads, max_connections;
    size_t max_body, memory;
    int64_t timeout;
    const char *models, *backend;
    server_list drivers, origins;
    const char *api_key_file, *tls_cert, *tls_key;
    bool access_log;

    /* Commands other than serving. */
    const char *check_driver;
    bool health_check, help, version;

    char list_text[4096]; /* the items of lists that came with commas */
} server_options;

/* False, with the reason on standard error, if anything is wrong. Raises the open-file limit. */
bool server_read_options(server_options *options, int argc, char *const *argv);

void server_print_help(FILE *file);
