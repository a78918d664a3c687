#include "api/backends/registry.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "api/endpoints.h"
#include "ops/core/tensor.h"

enum { MAX_DESCRIPTION = 1 << 20 };

api_backends *api_backends_new(api_channel *const *channels, int count, const char *defaults)
{
    api_backends *registry = calloc(1, sizeof *registry + (size_t)count * sizeof(api_driver));
    if (!registry)
        return nullptr;
    registry->defaults = defaults;
    registry->driver_count = count;
    for (int i = 0; i < count; i++)
        registry->drivers[i].channel = channels[i];
    return registry;
}

void api_backends_free(api_backends *registry)
{
    for (int i = 0; registry && i < registry->driver_count; i++)
        if (registry->drivers[i].is_described)
            ops_arena_clear(&registry->drivers[i].arena);
    free(registry);
}

/* ---- Descriptions ---- */

/* Such words are safe in a query, a label and a log line. */
static bool is_word(const char *text)
{
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._";
    size_t length = text ? strspn(text, allowed) : 0;
    return length > 0 && length <= API_MAX_WORD && text[length] == '\0';
}

static bool are_words(const cJSON *list)
{
    const cJSON *item;
    cJSON_ArrayForEach (item, list)
        if (!is_word(cJSON_GetStringValue(item)))
            return false;
    return !list || cJSON_IsArray(list);
}

static bool read_backend(const cJSON *json, api_channel *channel, api_backend *backend,
                         api_problem *problem)
{
    const char *reason = api_message_text(json, "reason");
    *backend = (api_backend){
        .name = api_message_text(json, "name"),
        .device = api_message_text(json, "device"),
        .emulated = !cJSON_IsFalse(api_json_get(json, "emulated")),
        .variants = api_json_get(json, "variants"),
        .memory_modes = api_json_get(json, "memory_modes"),
        .tools = api_json_get(json, "tools"),
        .channel = channel,
    };
    if (cJSON_IsFalse(api_json_get(json, "available")))
        backend->missing = reason ? reason : "it is not available";
    if (!is_word(backend->name) || strcasecmp(backend->name, API_CPU) == 0 ||
        !are_words(backend->variants) || !are_words(backend->memory_modes))
        return api_fail_driver(problem, channel,
                               "described backend %s, but names, variants and memory modes are 1 "
                               "to %d letters, digits and \"-._\", and \"cpu\" is taken",
                               api_json_describe(api_json_get(json, "name")).text, API_MAX_WORD);
    return backend->device ||
           api_fail_driver(problem, channel, "described %s with no `device`", backend->name);
}

static bool read_description(api_driver *driver, int64_t deadline, api_problem *problem)
{
    api_channel *channel = driver->channel;
    api_message message = {};
    api_trip trip = {.deadline = deadline, .reply_limit = MAX_DESCRIPTION, .arena = &driver->arena};
    if (!api_converse(channel, "describe", &message, &trip, problem))
        return false;

    int64_t version;
    const cJSON *protocol = api_json_get(message.head, "protocol");
    if (!api_json_int64(protocol, &version) || version != API_DRIVER_PROTOCOL)
        return api_fail_driver(problem, channel,
                               "gave %s as its protocol, but this server speaks %d",
                               api_json_describe(protocol).text, API_DRIVER_PROTOCOL);
    const cJSON *list = api_json_get(message.head, "backends"), *item;
    if (!cJSON_IsArray(list))
        return api_fail_driver(problem, channel, "described no list of `backends`");
    api_backend *backends = ops_arena_new(&driver->arena, api_backend, cJSON_GetArraySize(list));
    if (!backends)
        return api_fail_with(problem, &driver->arena.error, nullptr);
    driver->backends = backends;
    cJSON_ArrayForEach (item, list)
        if (!read_backend(item, channel, &backends[driver->backend_count++], problem))
            return false;
    return true;
}

bool api_describe_driver(api_backends *registry, int index, int64_t deadline, api_problem *problem)
{
    api_driver *driver = &registry->drivers[index];
    api_driver fresh = {.channel = driver->channel, .arena = {.memory = &ops_heap}};
    ops_arena *previous = api_json_use_arena(&fresh.arena);
    bool ok = read_description(&fresh, deadline, problem);
    api_json_use_arena(previous);
    if (!ok || driver->is_described) {
        ops_arena_clear(&fresh.arena);
        return ok;
    }
    driver->arena = fresh.arena;
    driver->backends = fresh.backends;
    driver->backend_count = fresh.backend_count;
    driver->is_described = true;
    return true;
}

void api_settle_drivers(const api_backends *registry)
{
    for (int i = 0; registry && i < registry->driver_count; i++)
        if (!registry->drivers[i].is_described)
            registry->drivers[i].channel->settle(registry->drivers[i].channel);
}

/* ---- Names ---- */

const api_backend *api_next_backend(api_backend_cursor *cursor)
{
    for (; cursor->registry && cursor->driver < cursor->registry->driver_count; cursor->driver++) {
        const api_driver *driver = &cursor->registry->drivers[cursor->driver];
        if (driver->is_described && cursor->next < driver->backend_count)
            return &driver->backends[cursor->next++];
        cursor->next = 0;
    }
    return nullptr;
}

api_backend_name api_next_name(const char **list)
{
    const char *start = *list + strspn(*list, " ");
    size_t length = strcspn(start, ",");
    *list = start[length] ? start + length + 1 : nullptr;
    while (length > 0 && start[length - 1] == ' ')
        length--;
    api_backend_name name = {""};
    memcpy(name.text, start, (size_t)ops_min((int64_t)length, sizeof name.text - 1));
    return name;
}

const char *api_find_word(const cJSON *words, const char *word)
{
    const cJSON *item;
    cJSON_ArrayForEach (item, words)
        if (strcasecmp(item->valuestring, word) == 0)
            return item->valuestring;
    return nullptr;
}

/* What follows "BACKEND-" in `name`, or nullptr. */
static const char *variant_in(const char *name, const api_backend *backend)
{
    size_t length = strlen(backend->name);
    bool extends = strncasecmp(name, backend->name, length) == 0 && name[length] == '-';
    return extends ? name + length + 1 : nullptr;
}

static void append_word(api_pointer *list, const char *word)
{
    size_t used = strlen(list->text);
    snprintf(list->text + used, sizeof list->text - used, "%s%s", used ? ", " : "", word);
}

static bool fail_unknown(const api_backends *registry, const char *name, api_problem *problem)
{
    api_pointer known = {API_CPU};
    api_hint hint = {.word = name};
    api_hint_offer(&hint, API_CPU);
    api_backend_cursor cursor = {registry};
    for (const api_backend *backend; (backend = api_next_backend(&cursor));) {
        if (backend->variants && variant_in(name, backend)) {
            api_pointer variants = {""};
            const cJSON *variant;
            cJSON_ArrayForEach (variant, backend->variants)
                append_word(&variants, variant->valuestring);
            return api_fail(problem, API_UNKNOWN_BACKEND, nullptr,
                            "no backend \"%s\"; the variants of %s are %s", name, backend->name,
                            variants.text);
        }
        append_word(&known, backend->name);
        api_hint_offer(&hint, backend->name);
    }
    return api_fail(
        problem, API_UNKNOWN_BACKEND, nullptr,
        "no backend \"%s\": this server has %s, and its --driver option attaches more%s", name,
        known.text, api_hint_text(&hint).text);
}

bool api_find_backend(const api_backends *registry, const char *name, const api_backend **backend,
                      const char **variant, api_problem *problem)
{
    *backend = nullptr;
    *variant = nullptr;
    if (strcasecmp(name, API_CPU) == 0)
        return true;
    api_backend_cursor cursor = {registry};
    while ((*backend = api_next_backend(&cursor))) {
        const char *rest = variant_in(name, *backend);
        *variant = rest ? api_find_word((*backend)->variants, rest) : nullptr;
        if (*variant || strcasecmp(name, (*backend)->name) == 0)
            return true;
    }
    return fail_unknown(registry, name, problem);
}

bool api_check_backends(const api_backends *registry, api_problem *problem)
{
    for (int i = 0; i < registry->driver_count; i++)
        if (!registry->drivers[i].is_described)
            return api_fail(problem, API_NOT_READY, nullptr, "driver %s has not started",
                            registry->drivers[i].channel->name);
    const api_backend *backend;
    const char *variant;
    for (const char *list = registry->defaults; list;)
        if (!api_find_backend(registry, api_next_name(&list).text, &backend, &variant, problem))
            return false;
    return true;
}

/* ---- GET /backends ---- */

static void list_backend(cJSON *list, const api_backend *backend, const char *reason)
{
    cJSON *json = api_json_add_object(list, nullptr);
    cJSON_AddStringToObject(json, "name", backend->name);
    cJSON_AddBoolToObject(json, "available", !reason);
    api_json_add_text(json, "device", backend->device);
    cJSON_AddBoolToObject(json, "emulated", backend->emulated);
    api_add_reason(json, reason);
    api_add_copy(json, "variants", backend->variants);
    api_add_copy(json, "memory_modes", backend->memory_modes);
    api_add_copy(json, "tools", backend->tools);
}

static void list_driver(cJSON *list, const api_backends *registry, const api_driver *driver)
{
    api_pointer trouble = driver->channel->trouble(driver->channel);
    if (!driver->is_described) {
        api_backend unknown = {
            .name = driver->channel->name, .device = "unknown", .emulated = true};
        list_backend(list, &unknown, trouble.text);
        return;
    }
    for (int i = 0; i < driver->backend_count; i++) {
        const api_backend *backend = &driver->backends[i], *found;
        const char *variant, *reason = trouble.text[0] ? trouble.text : backend->missing;
        api_problem unused;
        api_find_backend(registry, backend->name, &found, &variant, &unused);
        list_backend(list, backend, found == backend ? reason : "an earlier backend has this name");
    }
}

bool api_list_backends(api_exchange *exchange)
{
    const api_backends *registry = exchange->service->backends;
    api_settle_drivers(registry);
    cJSON *reply = cJSON_CreateObject();
    cJSON *list = cJSON_AddArrayToObject(reply, "backends");
    char device[40];
    snprintf(device, sizeof device, "this machine's CPU (%s)", ops_isa_name());
    list_backend(list, &(api_backend){.name = API_CPU, .device = device}, nullptr);
    for (int i = 0; registry && i < registry->driver_count; i++)
        list_driver(list, registry, &registry->drivers[i]);
    return api_reply_json(exchange, reply);
}
