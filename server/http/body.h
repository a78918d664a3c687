/* Receiving a body within --max-body and --memory. */
#pragma once

#include "server/http/request.h"

/* Before its first byte and after its last. False with the exchange's `problem` filled. */
bool server_begin_body(server_request *request);
bool server_end_body(server_request *request);

/* Takes a piece and sets `*size` to 0, or pauses the connection. False to close it. */
bool server_read_body(server_request *request, const char *piece, size_t *size);

/* Looks after an upload that is paused or slow. Returns when to look again. */
int64_t server_tend_body(server_request *request);
