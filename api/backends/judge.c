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

bool api_judge_nodes(api_placement *placement, const ops_plan *plan, int begin, bool ask_all)
{
    api_exchange *exchange = placement->exchange;
    int *offers = ops_arena_new(exchange->arena, int, plan->graph->node_count);
    if (!offers)
        return api_fail_memory(exchange);
    int count = list_offers(placement, plan, begin, offers);

    for (int c = 0; count > 0 && c < placement->candidate_count; c++) {
        const api_candidate *candidate = &placement->candidates[c];
        if (!candidate->backend || candidate->obstacle)
            continue;
        /* A lone node is just sent: if it is refused, nothing has been done in vain. */
        bool is_lone = placement->flow.graph.node_count == 1 && !candidate->backend->missing;
        if (!ask_all && (is_lone || !falls_to(placement, offers, count, c)))
            continue;
        api_part part;
        if (!api_cut_part(&placement->flow, offers, count, &part) ||
            !api_ask_support(placement, c, &part))
            return false;
    }
    /* The rules' reason comes first, since installing a tool would not change it. */
    for (int c = 0; exchange->call->action != API_PLAN && c < placement->candidate_count; c++)
        for (int i = 0; placement->candidates[c].backend && i < count; i++)
            refuse(placement, offers[i], c, placement->candidates[c].backend->missing);
    return true;
}
