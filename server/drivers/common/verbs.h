/* The answers to describe, supports, compile and run. */
#pragma once

#include "server/drivers/common/programs.h"

/* Fills `reply`, which may point into the arena and the cache. Failure is a reply too. */
void driver_answer(driver_state *state, const api_message *request, api_message *reply,
                   ops_arena *arena);
