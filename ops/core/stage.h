/* Converting a call's tensors to and from the layout and dtype that its op works in. */
#pragma once

#include "ops/opserve.h"

/* Sets `scratch_size`, and adds the conversions to `cost`. */
bool ops_size_stages(ops_call *call);

/* Calls `work` on converted tensors, and converts what it wrote. */
bool ops_run_staged(ops_call *call, bool (*work)(ops_call *call));

/* Whether `run` has anything to fill. */
static inline bool ops_has_work(const ops_call *call)
{
    for (int i = 0; i < call->output_count; i++)
        if (!call->outputs[i].is_view && ops_element_count(&call->outputs[i].tensor))
            return true;
    return false;
}
