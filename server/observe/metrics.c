#include "server/observe/metrics.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "server/http/routes.h"
#include "server/observe/access_log.h"

enum { MAX_SERIES = 2048, SLOTS = 2 * MAX_SERIES, MAX_LABEL = 127 };

static const int64_t bucket_bounds[] = {
    25 * MICROSECOND,
    100 * MICROSECOND,
    250 * MICROSECOND,
    MILLISECOND,
    2500 * MICROSECOND,
    10 * MILLISECOND,
    25 * MILLISECOND,
    100 * MILLISECOND,
    250 * MILLISECOND,
    SECOND,
    5 * SECOND,
    30 * SECOND,
    NEVER,
};

typedef struct {
    const char *route, *op, *backend; /* `route` is from the table, and compared by address */
    int status;
} labels;

typedef struct {
    labels labels;
    _Atomic uint64_t buckets[COUNT_OF(bucket_bounds)]; /* not cumulative */
    _Atomic uint64_t nanoseconds;
    char op[MAX_LABEL + 1], backend[MAX_LABEL + 1];
} series;

struct server_metrics {
    _Atomic(series *) slots[SLOTS]; /* open addressing; a series is never removed */
    atomic_int series_count;
    series overflow;
    time_t started_at;
};

server_metrics *server_metrics_new(void)
{
    server_metrics *metrics = calloc(1, sizeof *metrics);
    if (metrics) {
        metrics->overflow.labels = (labels){"other", "", ""};
        metrics->started_at = time(nullptr);
    }
    return metrics;
}

void server_metrics_free(server_metrics *metrics)
{
    for (int i = 0; metrics && i < SLOTS; i++)
        free(metrics->slots[i]);
    free(metrics);
}

/* ---- Counting ---- */

/* FNV-1a. */
static uint32_t mix(uint32_t hash, const char *text)
{
    for (int i = 0; text[i] && i < MAX_LABEL; i++)
        hash = (hash ^ (unsigned char)text[i]) * 16777619;
    return hash;
}

static bool are_equal(const labels *a, const labels *b)
{
    return a->route == b->route && a->status == b->status &&
           strncmp(a->op, b->op, MAX_LABEL) == 0 && strncmp(a->backend, b->backend, MAX_LABEL) == 0;
}

/* Returns what is in the slot afterwards: another thread may have been quicker. */
static series *add_series(server_metrics *metrics, _Atomic(series *) *slot, const labels *wanted)
{
    series *added = metrics->series_count < MAX_SERIES ? calloc(1, sizeof *added) : nullptr;
    if (!added)
        return nullptr;
    added->labels = (labels){wanted->route, strncpy(added->op, wanted->op, MAX_LABEL),
                             strncpy(added->backend, wanted->backend, MAX_LABEL), wanted->status};
    series *present = nullptr;
    if (!atomic_compare_exchange_strong(slot, &present, added)) {
        free(added);
        return present;
    }
    metrics->series_count++;
    return added;
}

static series *find_series(server_metrics *metrics, const labels *wanted)
{
    uint32_t seed = (uint32_t)(uintptr_t)wanted->route + (uint32_t)wanted->status;
    for (uint32_t at = mix(mix(seed, wanted->op), wanted->backend);; at++) {
        series *found = metrics->slots[at % SLOTS];
        if (!found && !(found = add_series(metrics, &metrics->slots[at % SLOTS], wanted)))
            return &metrics->overflow;
        if (are_equal(&found->labels, wanted))
            return found;
    }
}

void server_metrics_count(const server_request *request, int64_t now)
{
    static const char none[] = "";
    const api_exchange *exchange = &request->exchange;
    labels wanted = {request->route ? request->route->pattern : none,
                     exchange->op_label ? exchange->op_label : none,
                     exchange->backend_label ? exchange->backend_label : none, request->status};
    series *found = find_series(request->server->metrics, &wanted);
    int64_t duration = now - request->started_at;
    int bucket = 0;
    while (duration > bucket_bounds[bucket])
        bucket++;
    found->buckets[bucket]++;
    found->nanoseconds += (uint64_t)duration;
}

/* ---- Writing ---- */

/* Models are named by their files and backends by their drivers, so either may hold anything.
 * Percent-encoding keeps them text, and distinct. */
static char *put_label(char *at, const char *name, const char *value)
{
    at += sprintf(at, "%s=\"", name);
    for (; *value; value++) {
        if (*value >= ' ' && *value <= '~' && !strchr("\"\\%", *value))
            *at++ = *value;
        else
            at += sprintf(at, "%%%02X", (unsigned char)*value);
    }
    return stpcpy(at, "\",");
}

typedef struct {
    char text[8 * MAX_LABEL];
} label_text;

static label_text describe(const labels *these)
{
    label_text out;
    char *at = put_label(out.text, "route", these->route);
    at = put_label(put_label(at, "op", these->op), "backend", these->backend);
    sprintf(at, "status=\"%d\"", these->status);
    return out;
}

static void write_count(FILE *out, const series *one)
{
    uint64_t count = 0;
    for (int i = 0; i < COUNT_OF(bucket_bounds); i++)
        count += one->buckets[i];
    fprintf(out, "opserve_requests_total{%s} %" PRIu64 "\n", describe(&one->labels).text, count);
}

static void write_histogram(FILE *out, const series *one)
{
    static const char name[] = "opserve_request_duration_seconds";
    label_text these = describe(&one->labels);
    uint64_t count = 0;
    for (int i = 0; i < COUNT_OF(bucket_bounds); i++) {
        char bound[16] = "+Inf";
        if (bucket_bounds[i] != NEVER)
            snprintf(bound, sizeof bound, "%g", (double)bucket_bounds[i] / SECOND);
        count += one->buckets[i];
        fprintf(out, "%s_bucket{%s,le=\"%s\"} %" PRIu64 "\n", name, these.text, bound, count);
    }
    fprintf(out, "%s_sum{%s} %.9f\n", name, these.text, (double)one->nanoseconds / SECOND);
    fprintf(out, "%s_count{%s} %" PRIu64 "\n", name, these.text, count);
}

static void write_each(FILE *out, server_metrics *metrics, void (*write)(FILE *, const series *))
{
    for (int i = 0; i < SLOTS; i++)
        if (metrics->slots[i])
            write(out, metrics->slots[i]);
    if (metrics->overflow.nanoseconds)
        write(out, &metrics->overflow);
}

static void introduce(FILE *out, const char *name, const char *type, const char *help)
{
    fprintf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

static void write_gauge(FILE *out, const char *name, const char *help, double value)
{
    introduce(out, name, "gauge", help);
    fprintf(out, "%s %.17g\n", name, value);
}

static double resident_bytes(void)
{
    char line[128];
    FILE *file = fopen("/proc/self/statm", "re");
    if (!file)
        return 0;
    const char *rest = fgets(line, sizeof line, file) ? strchr(line, ' ') : nullptr;
    fclose(file);
    return rest ? strtod(rest, nullptr) * getpagesize() : 0;
}

static void write_memory(FILE *out, server_budget *budget)
{
    server_memory_use use = server_budget_use(budget);
    introduce(out, "opserve_memory_bytes", "gauge", "Memory held within --memory.");
    fprintf(out, "opserve_memory_bytes{use=\"requests\"} %zu\n", use.requests);
    fprintf(out, "opserve_memory_bytes{use=\"models\"} %zu\n", use.lasting);
    fprintf(out, "opserve_memory_bytes{use=\"cache\"} %zu\n", use.cached);
    write_gauge(out, "opserve_memory_limit_bytes", "The value of --memory.", (double)budget->limit);
    write_gauge(out, "process_resident_memory_bytes", "Resident memory.", resident_bytes());
}

static void write_process(FILE *out, const server *self)
{
    struct timespec used;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    introduce(out, "process_cpu_seconds_total", "counter", "User and system CPU time.");
    fprintf(out, "process_cpu_seconds_total %ld.%09ld\n", (long)used.tv_sec, used.tv_nsec);
    write_gauge(out, "process_start_time_seconds", "When it started, in Unix time.",
                (double)self->metrics->started_at);
    introduce(out, "opserve_build_info", "gauge", "The version, and the instruction set in use.");
    fprintf(out, "opserve_build_info{version=\"" OPS_VERSION "\",isa=\"%s\"} 1\n", ops_isa_name());
    if (self->access_log) {
        introduce(out, "opserve_access_log_dropped_total", "counter",
                  "Lines lost because standard output was not read in time.");
        fprintf(out, "opserve_access_log_dropped_total %" PRIu64 "\n",
                server_access_log_dropped(self->access_log));
    }
}

static void write_all(FILE *out, server *self)
{
    introduce(out, "opserve_requests_total", "counter", "Requests, by how they were answered.");
    write_each(out, self->metrics, write_count);
    introduce(out, "opserve_request_duration_seconds", "histogram",
              "From a request's first line until its reply is ready.");
    write_each(out, self->metrics, write_histogram);
    write_gauge(out, "opserve_requests_in_flight", "Requests under way, but for this one.",
                self->requests_in_flight - 1);
    int queued = 0;
    for (int lane = 0; lane < SERVER_LANE_COUNT; lane++)
        queued += server_workers_queued(&self->lanes[lane]);
    write_gauge(out, "opserve_requests_queued", "Requests waiting for a thread.", queued);
    write_gauge(out, "opserve_connections", "Open connections.", self->open_connections);
    write_memory(out, &self->budget);
    write_process(out, self);
}

bool server_metrics_page(api_exchange *exchange)
{
    char *text = nullptr;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    bool is_written = out;
    if (out) {
        write_all(out, server_request_of(exchange)->server);
        is_written = !ferror(out);
        is_written &= fclose(out) == 0;
    }
    const char *page = is_written && text ? ops_arena_text(exchange->arena, text, size) : nullptr;
    free(text);
    if (!page)
        return api_fail(&exchange->problem, API_BUSY, nullptr, "there is no memory for the page");
    return api_reply_bytes(exchange, "text/plain; version=0.0.4; charset=utf-8",
                           (api_bytes){page, size});
}
