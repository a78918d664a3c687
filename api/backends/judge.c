/* Finding out which candidates refuse which nodes, before any of them runs. */
#include "api/backends/placement.h"

static bool has_bounded_output(const ops_call *call)
{
    for (int i = 0; i < call->output_count; i++)
        if (call->outputs[i].bounded_dims)
            return true;
    return false;
}

static void refuse(api_placement *placement, int node, int candidate, const char *reason)
{
    const char **refusal = &placement->nodes[node].refusals[candidate];
    *refusal = *refusal ? *refusal : reason;
}

/* Lists the nodes that a driver could take, and returns how many there are. */
static int list_offers(api_placement *placement, const ops_plan *plan, int begin, int *offers)
{
    int count = 0;
    for (int i = 0; i < plan->graph->node_count; i++) {
        const ops_call *call = ops_plan_call(plan, i);
        if (!call)
            continue;
        placement->nodes[begin + i].is_judged = true;
        if (!has_bounded_output(call)) {
            offers[count++] = begin + i;
            continue;
        }
        for (int c = 0; c < placement->candidate_count; c++)
            if (placement->candidates[c].backend)
                refuse(placement, begin + i, c,
                       "its result's size depends on data, and drivers are sent only fixed shapes");
    }
    return count;
}

static bool falls_to(const api_placement *placement, const int *nodes, int count, int candidate)
{
    for (int i = 0; i < count; i++)
        if (api_first_taker(placement, nodes[i]) == candidate)
            return true;
    return false;
}

static bool consult(api_placement *placement, const int *nodes, int count, int index, bool ask_all)
{
    const api_candidate *candidate = &placement->candidates[index];
    const char *missing = candidate->backend->missing;
    /* A lone node is just sent: if it is refused, nothing has been done in vain. */
    bool is_lone = placement->flow.graph.node_count == 1;
    bool asks = ask_all || missing || (!is_lone && falls_to(placement, nodes, count, index));
    api_part part;
    if (asks && !(api_cut_part(&placement->flow, nodes, count, &part) &&
                  api_ask_support(placement, index, &part)))
        return false;
    /* A rule's reason stands, since installing the tool would not change it. */
    for (int i = 0; missing && placement->exchange->call->action != API_PLAN && i < count; i++)
        refuse(placement, nodes[i], index, missing);
    return true;
}

bool api_judge_nodes(api_placement *placement, const ops_plan *plan, int begin, bool ask_all)
{
    int *offers = ops_arena_new(placement->exchange->arena, int, plan->graph->node_count);
    if (!offers)
        return api_fail_memory(placement->exchange);
    int count = list_offers(placement, plan, begin, offers);
    for (int i = 0; count > 0 && i < placement->candidate_count; i++) {
        const api_candidate *candidate = &placement->candidates[i];
        if (!candidate->backend && !ask_all)
            break; /* cpu takes whatever is left */
        if (candidate->backend && !candidate->obstacle &&
            !consult(placement, offers, count, i, ask_all))
            return false;
    }
    return true;
}
