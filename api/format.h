/* What a request's headers say of its body and of the reply that it wants. */
#pragma once

#include "api/call.h"

/* Undoes Content-Encoding, with the service's limit applied to the inflated size. */
bool api_inflate_body(api_exchange *exchange);

/* Decodes JSON or safetensors, as Content-Type says. The reply is in the same format unless Accept
 * prefers the other. */
api_decoder api_decode_request;
