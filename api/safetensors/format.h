/* The safetensors form of a call and of its reply. */
#pragma once

#include "api/call.h"
#include "api/safetensors/safetensors.h"

api_decoder api_decode_safetensors;
extern const api_encoder api_safetensors_encoder;
