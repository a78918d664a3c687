/* From the `backend` and `memory_mode` options to the backends that a call may use. */
#include <stdio.h>
#include <string.h>

#include "api/backends/placement.h"

const char *api_listed_backends(const api_exchange *exchange)
{
    const api_backends *registry = exchange->service->backends;
    if (exchange->call->options.backends || exchange->call->action == API_PLAN)
        return exchange->call->options.backends;
    return registry && registry->defaults ? registry->defaults : API_CPU;
}

/* Which names there are is not known until every driver has described itself. */
static bool await_descriptions(api_exchange *exchange)
{
    const api_backends *registry = exchange->service->backends;
    bool ok = true;
    for (int i = 0; registry && i < registry->driver_count; i++) {
        api_channel *channel = registry->drivers[i].channel;
        if (registry->drivers[i].is_described)
            continue;
        if (channel->take(channel, exchange->deadline, &exchange->problem))
            channel->give_back(channel, API_CHANNEL_UNUSED);
        else
            ok = false;
    }
    return ok;
}

static bool find_backend(api_exchange *exchange, const char *name, api_candidate *candidate)
{
    const api_backends *registry = exchange->service->backends;
    api_problem unknown;
    if (api_find_backend(registry, name, &candidate->backend, &candidate->variant, &unknown))
        return true;
    bool knows_all = await_descriptions(exchange);
    return api_find_backend(registry, name, &candidate->backend, &candidate->variant,
                            knows_all ? &exchange->problem : &unknown);
}

static bool add_candidate(api_placement *placement, api_candidate candidate)
{
    ops_arena *arena = placement->exchange->arena;
    api_backend_name name;
    char *end = stpcpy(name.text, candidate.backend ? candidate.backend->name : API_CPU);
    if (candidate.variant)
        end = stpcpy(stpcpy(end, "-"), candidate.variant);
    int count = placement->candidate_count;
    for (int i = 0; i < count; i++)
        if (strcmp(placement->candidates[i].name, name.text) == 0)
            return true;

    api_candidate *longer = ops_arena_new(arena, api_candidate, count + 1);
    candidate.name = ops_arena_text(arena, name.text, (size_t)(end - name.text));
    if (!longer || !candidate.name)
        return api_fail_memory(placement->exchange);
    for (int i = 0; i < count; i++)
        longer[i] = placement->candidates[i];
    longer[placement->candidate_count++] = candidate;
    placement->candidates = longer;
    return true;
}

static bool add_every_backend(api_placement *placement)
{
    api_settle_drivers(placement->exchange->service->backends);
    bool ok = add_candidate(placement, (api_candidate){});
    api_backend_cursor cursor = {placement->exchange->service->backends};
    for (const api_backend *backend; ok && (backend = api_next_backend(&cursor));)
        ok = add_candidate(placement, (api_candidate){.backend = backend});
    return ok;
}

/* A backend that has no modes ignores the option, so that a list may fall back to it. */
static bool choose_memory_mode(api_placement *placement, const char *mode)
{
    api_exchange *exchange = placement->exchange;
    const cJSON *offered = nullptr;
    bool is_known = false;
    for (int i = 0; i < placement->candidate_count; i++) {
        api_candidate *candidate = &placement->candidates[i];
        if (!candidate->backend || !candidate->backend->memory_modes)
            continue;
        offered = offered ? offered : candidate->backend->memory_modes;
        candidate->memory_mode = api_find_word(candidate->backend->memory_modes, mode);
        if (candidate->memory_mode)
            is_known = true;
        else
            candidate->obstacle = "it does not have this memory_mode";
    }
    if (is_known)
        return true;
    const char *modes = api_json_print(offered, exchange->arena).data;
    return api_fail(&exchange->problem, API_INVALID_REQUEST, nullptr,
                    "memory_mode is \"%.80s\", but %s%s", mode,
                    modes ? "the backend has only " : "no listed backend has memory modes",
                    modes ? modes : "");
}

bool api_choose_candidates(api_placement *placement)
{
    api_exchange *exchange = placement->exchange;
    const char *list = api_listed_backends(exchange);
    if (!list && !add_every_backend(placement))
        return false;
    while (list) {
        api_candidate candidate = {};
        if (!find_backend(exchange, api_next_name(&list).text, &candidate) ||
            !add_candidate(placement, candidate))
            return false;
    }
    const char *mode = exchange->call->options.memory_mode;
    return !mode || choose_memory_mode(placement, mode);
}

const char *api_refusal(const api_placement *placement, int node, int candidate)
{
    const char *refusal = placement->nodes[node].refusals[candidate];
    return refusal ? refusal : placement->candidates[candidate].obstacle;
}

int api_first_taker(const api_placement *placement, int node)
{
    for (int i = 0; i < placement->candidate_count; i++)
        if (!api_refusal(placement, node, i))
            return i;
    return -1;
}

bool api_fail_unplaced(const api_placement *placement, int node, const char *const *reasons)
{
    api_exchange *exchange = placement->exchange;
    char all[sizeof exchange->problem.detail - 100];
    size_t used = 0;
    bool is_down = false;
    for (int i = 0; i < placement->candidate_count; i++) {
        /* A long reason leaves room for those that follow. */
        size_t share = (sizeof all - used) / (size_t)(placement->candidate_count - i);
        all[used] = '\0';
        snprintf(all + used, share, "%s%s: %s", i ? "; " : "", placement->candidates[i].name,
                 reasons ? reasons[i] : api_refusal(placement, node, i));
        used += strlen(all + used);
        is_down |= placement->candidates[i].is_down;
    }

    api_problem_kind kind = is_down ? API_DRIVER_FAILED : API_UNSUPPORTED;
    api_problem *problem = &exchange->problem;
    if (reasons)
        return api_fail(problem, kind, nullptr, "no listed backend compiles this. %s", all);
    const char *op = placement->flow.graph.nodes[node].op->name;
    if (exchange->call->target == API_OP)
        return api_fail(problem, kind, nullptr, "no listed backend takes %s. %s", op, all);
    api_pointer pointer = api_pointer_to_index("/nodes", node);
    return api_fail(problem, kind, exchange->call->target == API_GRAPH ? pointer.text : nullptr,
                    "no listed backend takes node %d (%s). %s", node, op, all);
}
