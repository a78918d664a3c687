/* Sending the exchange's reply. */
#pragma once

#include "server/http/request.h"

/* False if there is no memory for it, and the connection must close. */
bool server_send_reply(server_request *request);

/* In mid-body libmicrohttpd takes no reply, so this writes one itself. The connection must then
 * close. */
void server_interrupt_with_reply(server_request *request);
