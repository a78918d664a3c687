/* Choosing the thread for a request's work. */
#pragma once

#include "server/http/request.h"

/* Does on the loop what is cheap. Afterwards the request is answered, or SERVER_WORKING, and then
 * its connection is resumed when there is more for the loop to do. */
void server_dispatch(server_request *request);

/* Answers for a request that waits or runs past its deadline. Returns when to look again. */
int64_t server_tend_work(server_request *request);
