/* Drivers as child processes, started in the background and restarted when they end. */
#pragma once

#include "api/exchange.h"

typedef struct server_drivers server_drivers;

/* Starts a driver for each of `specs` (the values of --driver), and sets `service->backends` if
 * there is one. `default_backends` is the value of --backend, or nullptr. Both must outlive the
 * result. Waits, for a few seconds at most, only to check a --backend. nullptr, with the reason on
 * standard error, if an option is wrong. */
server_drivers *server_start_drivers(const char *const *specs, int count,
                                     const char *default_backends, api_service *service);

/* Whether every driver has described itself, and --backend names only what they have. */
bool server_drivers_ready(const server_drivers *drivers);

/* Ends the processes, which fails the requests that wait for them. */
void server_stop_drivers(server_drivers *drivers);

/* Stops them if need be. No request may be under way. Takes nullptr. */
void server_free_drivers(server_drivers *drivers);

/* `opserve --check-driver SPEC`: compares the driver's backends with cpu, prints a line for each
 * op, and returns the exit status. */
int server_check_driver(const char *spec);
