/* The JSON form of a call and of its reply. */
#pragma once

#include "api/call.h"
#include "api/json/tensor.h"

enum { API_MAX_INPUTS = 4096 };

api_decoder api_decode_json;
extern const api_encoder api_json_encoder;

/* For a format that carries the rest of a request as JSON text: sets the call's `request`, and adds
 * the text's `inputs`, if any, to those that the call has. That is how a Python scalar travels. */
bool api_decode_json_rest(api_exchange *exchange, api_bytes text, const char *what);

/* Writes the members of a reply that come before "outputs", each with a comma after it: "op" or
 * "model", then "backend" or the call's `report`. */
void api_write_reply_head(api_writer *writer);
