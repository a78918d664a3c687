/* Running a graph in groups of neighbouring nodes, each on the first backend that takes it. */
#include <string.h>

#include "api/backends/placement.h"
#include "ops/core/tensor.h"

/* How many nodes whose shapes depended on data are planned at a time. Planning all that remain
 * would take quadratic time for a chain of them. */
enum { LOOKAHEAD = 32 };

static bool check_all_taken(const api_placement *placement, int begin, int end)
{
    for (int node = begin; node < end; node++)
        if (placement->nodes[node].is_judged && api_first_taker(placement, node) < 0)
            return api_fail_unplaced(placement, node, nullptr);
    return true;
}

static bool judge_deferred(api_placement *placement, int begin)
{
    int limit = (int)ops_min(begin + LOOKAHEAD, placement->flow.graph.node_count);
    int end = begin;
    while (end < limit && !placement->nodes[end].is_judged)
        end++;
    api_part window;
    return api_cut_range(&placement->flow, begin, end, &window) &&
           api_judge_nodes(placement, &window.plan, begin, false) &&
           check_all_taken(placement, begin, end);
}

static bool joins_group(const api_placement *placement, int node, int begin, int candidate)
{
    const api_placed_node *placed = &placement->nodes[node];
    if (!placement->candidates[0].backend)
        return true;
    if (!placed->is_judged || api_first_taker(placement, node) != candidate)
        return false;
    return !placement->candidates[candidate].backend ||
           !(placed->goes_alone || placement->nodes[begin].goes_alone ||
             api_checks_data_from(&placement->flow, node, begin));
}

/* Runs the group that starts at `*next` and moves past it, unless its backend refuses after all. */
static bool run_group(api_placement *placement, int *next)
{
    int begin = *next, end = begin + 1;
    int candidate = api_first_taker(placement, begin);
    if (candidate < 0)
        return api_fail_unplaced(placement, begin, nullptr);
    while (end < placement->flow.graph.node_count && joins_group(placement, end, begin, candidate))
        end++;

    api_part part;
    bool taken = true;
    bool ok = placement->candidates[candidate].backend
                  ? api_cut_range(&placement->flow, begin, end, &part) &&
                        api_check_part(&placement->flow, &part) &&
                        api_ask_run(placement, candidate, &part, &taken)
                  : api_run_on_cpu(&placement->flow, begin, end);
    if (!ok || !taken)
        return ok;
    placement->candidates[candidate].was_used = true;
    for (; *next < end; ++*next)
        placement->nodes[*next].ran_on = candidate;
    return true;
}

/* ---- The report ---- */

static void append(char *text, size_t size, const char *separator, const char *more)
{
    strncat(text, text[0] ? separator : "", size - strlen(text) - 1);
    strncat(text, more, size - strlen(text) - 1);
}

static void report_timing(cJSON *report, const api_driver_timing *timing)
{
    double transfer = timing->round_trips - timing->compile - timing->run;
    cJSON *json = cJSON_AddObjectToObject(report, "timing");
    api_json_add_double(json, "compile_seconds", timing->compile);
    api_json_add_double(json, "run_seconds", timing->run);
    api_json_add_double(json, "transfer_seconds", transfer > 0 ? transfer : 0);
    cJSON_AddBoolToObject(json, "cached", !timing->compiled_afresh);
}

/* Returns whether a driver took part. */
static bool report_backends(const api_placement *placement, cJSON *report)
{
    char names[1024] = "", devices[2048] = "";
    bool used_driver = false, emulated = false;
    for (int i = 0; i < placement->candidate_count; i++) {
        const api_candidate *candidate = &placement->candidates[i];
        if (!candidate->was_used)
            continue;
        const char *label = candidate->backend ? candidate->backend->name : API_CPU;
        placement->exchange->backend_label = names[0] ? "mixed" : label;
        append(names, sizeof names, ",", candidate->name);
        if (candidate->backend) {
            append(devices, sizeof devices, "; ", candidate->backend->device);
            emulated |= candidate->backend->emulated;
            used_driver = true;
        }
    }
    cJSON_AddStringToObject(report, "backend", names[0] ? names : API_CPU);
    if (used_driver) {
        api_json_add_text(report, "device", devices);
        cJSON_AddBoolToObject(report, "emulated", emulated);
        report_timing(report, &placement->timing);
    }
    return used_driver;
}

static void report_nodes(const api_placement *placement, cJSON *report, bool used_driver)
{
    bool is_graph = placement->exchange->call->target != API_OP;
    cJSON *places = is_graph ? cJSON_AddArrayToObject(report, "placement") : nullptr;
    cJSON *skipped = cJSON_CreateArray();
    for (int node = 0; node < placement->flow.graph.node_count; node++) {
        int ran_on = placement->nodes[node].ran_on;
        if (is_graph)
            api_json_add_text(places, nullptr, placement->candidates[ran_on].name);
        for (int i = 0; i < ran_on; i++) {
            cJSON *entry = api_json_add_object(skipped, nullptr);
            cJSON_AddStringToObject(entry, "backend", placement->candidates[i].name);
            api_add_reason(entry, api_refusal(placement, node, i));
            if (is_graph)
                api_json_add_int64(entry, "node", node);
        }
    }
    if (used_driver || (skipped && skipped->child))
        cJSON_AddItemToObject(report, "skipped", skipped);
}

bool api_run_nodes(api_placement *placement)
{
    api_call *call = placement->exchange->call;
    int count = placement->flow.graph.node_count;
    if (!api_judge_nodes(placement, call->plan, 0, false) || !check_all_taken(placement, 0, count))
        return false;
    for (int next = 0; next < count;) {
        if (!placement->nodes[next].is_judged && !judge_deferred(placement, next))
            return false;
        if (!run_group(placement, &next))
            return false;
    }
    report_nodes(placement, call->report, report_backends(placement, call->report));
    return true;
}
