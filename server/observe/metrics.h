/* Counts and latencies of requests, in Prometheus's text format. */
#pragma once

#include "server/http/request.h"

typedef struct server_metrics server_metrics;

server_metrics *server_metrics_new(void); /* nullptr if malloc fails */
void server_metrics_free(server_metrics *metrics);

/* Once it has its status. Takes no lock. */
void server_metrics_count(const server_request *request, int64_t now);

api_endpoint server_metrics_page; /* GET /metrics */
