#include "server/options.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "api/problem.h"
#include "ops/core/isa.h"
#include "server/machine.h"

typedef enum { SWITCH, TEXT, LIST, COUNT, SIZE, SECONDS } option_kind;

typedef struct {
    const char *flag;
    const char *placeholder;
    option_kind kind;
    size_t offset;
    const char *help;
    double least, most;
    bool is_command; /* has no variable */
} option;

#define AT(member) offsetof(server_options, member)

static const option table[] = {
    {"--host", "ADDRESS", TEXT, AT(host), "address to listen on (127.0.0.1)"},
    {"--port", "N", COUNT, AT(port), "port to listen on; 0 picks a free one (8080)", 0, 65535},
    {"--threads", "N", COUNT, AT(threads), "threads that compute (the CPUs available)", 1, 1024},
    {"--max-body", "SIZE", SIZE, AT(max_body), "largest request body (256M)", 1, 0x1p46},
    {"--memory", "SIZE", SIZE, AT(memory), "for all requests and models (half of all memory)",
     0x1p20, 0x1p46},
    {"--timeout", "SECONDS", SECONDS, AT(timeout), "for a whole request (60)", 0.001, 1e6},
    {"--max-connections", "N", COUNT, AT(max_connections),
     "open connections (10000, less if memory or files are few)", 1, 1e7},
    {"--models", "DIR", TEXT, AT(models), "serve DIR/NAME.safetensors; SIGHUP reloads"},
    {"--driver", "DRIVER", LIST, AT(drivers), "attach arm, ort or exec:COMMAND; may repeat"},
    {"--backend", "NAMES", TEXT, AT(backend), "backends for requests that name none (cpu)"},
    {"--api-key-file", "FILE", TEXT, AT(api_key_file), "require a bearer key, one of its lines"},
    {"--allow-origin", "ORIGIN", LIST, AT(origins), "admit web pages from there, or *; may repeat"},
    {"--tls-cert", "FILE", TEXT, AT(tls_cert), "serve HTTPS with this PEM certificate chain"},
    {"--tls-key", "FILE", TEXT, AT(tls_key), "the certificate's PEM private key"},
    {"--access-log", "", SWITCH, AT(access_log), "print a JSON line for each request"},
    {"--health-check", "", SWITCH, AT(health_check),
     "exit 0 if the server with these options is ready", .is_command = true},
    {"--check-driver", "DRIVER", TEXT, AT(check_driver), "compare a driver with cpu, and exit",
     .is_command = true},
    {"--help", "", SWITCH, AT(help), "print this", .is_command = true},
    {"--version", "", SWITCH, AT(version), "print the version", .is_command = true},
};

typedef struct {
    server_options *options;
    size_t list_text_used;
    bool given[COUNT_OF(table)];
} reader;

/* ---- Values ---- */

/* Bytes in a unit such as "M", "MB" or "MiB", or 0. */
static double size_unit(const char *unit)
{
    static const char prefixes[] = "KMGT";
    double bytes = 1;
    const char *prefix = *unit ? strchr(prefixes, toupper((unsigned char)*unit)) : nullptr;
    if (prefix) {
        bytes = (double)(KIB << 10 * (prefix - prefixes));
        unit += tolower((unsigned char)unit[1]) == 'i' ? 2 : 1;
    }
    return !*unit || strcasecmp(unit, "B") == 0 ? bytes : 0;
}

static double time_unit(const char *unit)
{
    if (!*unit || strcmp(unit, "s") == 0)
        return 1;
    return strcmp(unit, "ms") == 0 ? 1e-3 : strcmp(unit, "m") == 0 ? 60 : 0;
}

static bool read_number(const option *row, const char *source, const char *text, double *number)
{
    static const char *const wanted[] = {
        [COUNT] = "a whole number",
        [SIZE] = "a size in bytes, such as 512K, 64M or 1.5G,",
        [SECONDS] = "a number of seconds",
    };
    char *unit;
    double value = strtod(text, &unit);
    bool is_plain = unit > text && unit == text + strspn(text, "0123456789.");
    double scale = row->kind == SIZE      ? size_unit(unit)
                   : row->kind == SECONDS ? time_unit(unit)
                                          : !*unit && !strchr(text, '.');
    *number = value * scale;
    if (is_plain && scale != 0 && *number >= row->least && *number <= row->most)
        return true;
    return server_complain("%s is \"%s\", but must be %s from %.15g to %.15g", source, text,
                           wanted[row->kind], row->least, row->most);
}

static bool read_switch(const char *source, const char *text, bool *value)
{
    static const char *const words[] = {"0", "1", "false", "true", "no", "yes", "off", "on"};
    for (int i = 0; i < COUNT_OF(words); i++) {
        if (strcasecmp(text, words[i]) == 0) {
            *value = i % 2;
            return true;
        }
    }
    return server_complain("%s is \"%s\", but must be true or false", source, text);
}

/* Items have commas between them, but a command takes the rest of the text. */
static bool read_list(reader *in, const char *source, const char *text, server_list *list)
{
    while (*(text += strspn(text, ", "))) {
        size_t length = strncmp(text, "exec:", 5) == 0 ? strlen(text) : strcspn(text, ", ");
        char *item = in->options->list_text + in->list_text_used;
        in->list_text_used += length + 1;
        if (list->count == SERVER_MAX_LIST || in->list_text_used > sizeof in->options->list_text)
            return server_complain("%s has too many or too long items", source);
        *(char *)mempcpy(item, text, length) = '\0';
        list->at[list->count++] = item;
        text += length;
    }
    return true;
}

/* `source` is the flag or variable that `text` came from. */
static bool set_option(reader *in, const option *row, const char *source, const char *text)
{
    void *member = (char *)in->options + row->offset;
    in->given[row - table] = true;
    if (!*text)
        return server_complain("%s needs a value", source);
    if (row->kind == SWITCH)
        return read_switch(source, text, member);
    if (row->kind == LIST)
        return read_list(in, source, text, member);
    if (row->kind == TEXT) {
        *(const char **)member = text;
        return true;
    }
    double number;
    if (!read_number(row, source, text, &number))
        return false;
    if (row->kind == COUNT)
        *(int *)member = (int)number;
    else if (row->kind == SIZE)
        *(size_t *)member = (size_t)number;
    else
        *(int64_t *)member = (int64_t)(number * SECOND);
    return true;
}

/* ---- Sources ---- */

static const option *find_option(const char *argument)
{
    char flag[64];
    snprintf(flag, sizeof flag, "%.*s", (int)strcspn(argument, "="), argument);
    api_hint hint = {.word = flag};
    for (const option *row = table; row < table + COUNT_OF(table); row++) {
        if (strcmp(flag, row->flag) == 0)
            return row;
        api_hint_offer(&hint, row->flag);
    }
    server_complain("no option \"%s\"%s", flag,
                    hint.best ? api_hint_text(&hint).text : "; see --help");
    return nullptr;
}

static bool read_flags(reader *in, int argc, char *const *argv)
{
    for (int i = 1; i < argc; i++) {
        const option *row = find_option(strcmp(argv[i], "-h") == 0 ? "--help" : argv[i]);
        if (!row)
            return false;
        const char *equals = strchr(argv[i], '=');
        bool value_follows = i + 1 < argc && strncmp(argv[i + 1], "--", 2) != 0;
        const char *text = equals                ? equals + 1
                           : row->kind == SWITCH ? "true"
                           : value_follows       ? argv[++i]
                                                 : "";
        if (!set_option(in, row, row->flag, text))
            return false;
    }
    return true;
}

static bool read_variables(reader *in)
{
    for (const option *row = table; row < table + COUNT_OF(table); row++) {
        char name[64];
        snprintf(name, sizeof name, "OPSERVE_%s", row->flag + 2);
        for (char *at = name; *at; at++)
            *at = *at == '-' ? '_' : (char)toupper((unsigned char)*at);
        const char *text = getenv(name);
        if (row->is_command || in->given[row - table] || !text || !*text)
            continue;
        /* Kubernetes sets this beside a Service named opserve. */
        if (row->offset == AT(port) && strstr(text, "://"))
            continue;
        if (!set_option(in, row, name, text))
            return false;
    }
    return true;
}

/* ---- Defaults and rules ---- */

static bool fit_to_machine(server_options *options)
{
    enum { SPARE_FILES = 256, FILES_PER_THREAD = 4, CONNECTION_BYTES = 64 * KIB };
    server_machine machine = server_measure_machine();
    if (!options->threads)
        options->threads = machine.cpus;
    if (!options->memory)
        options->memory = machine.memory / 2;

    long files = server_raise_file_limit();
    long room = MAX(files - SPARE_FILES - FILES_PER_THREAD * options->threads, files / 4);
    if (options->max_connections > room)
        return server_complain("--max-connections is %d, but the limit of %ld open files "
                               "(ulimit -n) allows %ld",
                               options->max_connections, files, room);
    long affordable = (long)(machine.memory / 4 / CONNECTION_BYTES);
    if (!options->max_connections)
        options->max_connections = (int)MIN(10000, MIN(room, affordable));
    return true;
}

static bool check_origin(const char *origin)
{
    const char *host = strstr(origin, "://");
    if (strcmp(origin, "*") == 0 || strcmp(origin, "null") == 0)
        return true;
    const char *rest = host ? host + 3 + strcspn(host + 3, "/*?#") : nullptr;
    if (rest && rest > host + 3 && (!*rest || strcmp(rest, "/") == 0))
        return true;
    return server_complain("--allow-origin is \"%s\", but must be * or a scheme and host, "
                           "such as https://app.example or http://localhost:3000",
                           origin);
}

static bool check(const server_options *options)
{
    if (!ops_isa_cap_is_valid())
        return server_complain("OPSERVE_ISA is \"%s\", which names no instruction set",
                               getenv("OPSERVE_ISA"));
    if (!options->tls_cert != !options->tls_key)
        return server_complain("--tls-cert and --tls-key must be given together");
    for (int i = 0; i < options->origins.count; i++)
        if (!check_origin(options->origins.at[i]))
            return false;
    return true;
}

bool server_read_options(server_options *options, int argc, char *const *argv)
{
    *options = (server_options){
        .host = "127.0.0.1", .port = 8080, .max_body = 256 * MIB, .timeout = 60 * SECOND};
    reader in = {options};
    if (!read_flags(&in, argc, argv))
        return false;
    return options->help || options->version ||
           (read_variables(&in) && check(options) && fit_to_machine(options));
}

void server_print_help(FILE *file)
{
    fputs("Usage: opserve [OPTION]...\nServe tensor ops and models over HTTP.\n\nOptions:\n", file);
    for (const option *row = table; row < table + COUNT_OF(table); row++)
        fprintf(file, "  %s %-*s  %s\n", row->flag, 20 - (int)strlen(row->flag), row->placeholder,
                row->help);
    fputs("\nA setting may also be a variable, such as OPSERVE_MAX_BODY=1G; a flag wins over it.\n"
          "Sizes take K, M, G or T, which are powers of 1024.\n",
          file);
}
