/* The --models folder, loaded on a thread of its own. */
#pragma once

#include "api/exchange.h"

/* nullptr stands for no folder. */
typedef struct server_models server_models;

/* Sets `service->models` and starts loading. nullptr, with the reason on standard error, if the
 * folder cannot be read. */
server_models *server_models_open(const char *folder, ops_memory *memory, api_service *service);

/* Whether the first load has ended. */
bool server_models_are_loaded(const server_models *models);
bool server_models_await(server_models *models, int64_t deadline);

/* Asks for the folder to be read again. */
void server_models_reload(server_models *models);

void server_models_close(server_models *models);
