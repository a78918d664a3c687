/* Reaching the oneDNN module. */
#pragma once

#include "ops/onednn/module.h"

/* Loads it on the first call. nullptr if that failed. */
const ops_onednn *ops_load_onednn(void);

/* Says why work that needs oneDNN has failed, unless the call has an error already. Is false. */
bool ops_fail_onednn(ops_call *call);
