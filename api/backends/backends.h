/* Where a call's nodes run: on cpu, or on the backends of drivers. */
#pragma once

#include "api/call.h"

/* ---- For a call ---- */

/* Whether a call with bound options just runs on cpu. Only such a call may have a plan with nodes
 * that are not the op table's. */
bool api_is_plain(const api_exchange *exchange);

/* After binding. Leaves the call's `placement` nullptr if it is plain. Never blocks. */
bool api_place(api_exchange *exchange);

/* In place of ops_run_plan, for a call with a `placement`: fills `results`, `report` and the
 * exchange's `backend_label`; for a plan or a compile, only the last two. */
bool api_run_placed(api_exchange *exchange);
