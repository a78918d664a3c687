/* Strict JSON to cJSON nodes. */
#include <stdlib.h>

#include "api/json/lifted.h"
#include "api/json/syntax.h"
#include "api/json/text.h"
#include "api/number/decimal.h"
#include "api/number/words.h"

enum { NODE_CHARGE = 8, FEW_KEYS = 8 };

typedef struct {
    api_json_text text;
    const char *at;
    ops_arena *arena; /* nullptr to check the syntax and build nothing */
    api_problem *problem;
    size_t limit, charged;
} parser;

/* What a value is to a request, as far as lifting cares. */
typedef enum { OTHER, REQUEST, INPUTS, INPUT, DATA } role;

typedef struct place {
    const struct place *parent;
    const char *key; /* nullptr in an array */
    int64_t index;
    int depth;
    role role;
} place;

static api_pointer pointer_of(const place *here)
{
    if (!here->parent)
        return (api_pointer){""};
    return here->key ? api_pointer_to(pointer_of(here->parent).text, here->key)
                     : api_pointer_to_index(pointer_of(here->parent).text, here->index);
}

static role role_within(role parent, const char *key)
{
    if (parent == INPUTS)
        return INPUT;
    if (parent == REQUEST && key && strcmp(key, "inputs") == 0)
        return INPUTS;
    return parent == INPUT && key && strcmp(key, "data") == 0 ? DATA : OTHER;
}

static bool expected(parser *self, const char *what)
{
    api_fail_syntax(&self->text, self->at, what, self->problem);
    return false;
}

static void *allocate(parser *self, size_t size)
{
    void *memory = ops_arena_alloc(self->arena, size);
    if (!memory)
        api_fail_with(self->problem, &self->arena->error, nullptr);
    return memory;
}

static bool charge(parser *self, size_t size, const place *here)
{
    self->charged += size;
    if (self->charged <= self->limit)
        return true;
    while (here->depth > 1)
        here = here->parent;
    return api_fail(self->problem, API_BODY_TOO_LARGE, pointer_of(here).text,
                    "%s has more than %zu bytes of JSON besides the data of its \"inputs\"",
                    self->text.what, self->limit);
}

/* The next byte after any spacing, or 0 at the end. */
static char peek(parser *self)
{
    for (const char *at = self->at; at < self->text.end; at++) {
        if (!api_is_space(*at)) {
            self->at = at;
            return *at;
        }
    }
    self->at = self->text.end;
    return '\0';
}

static bool take(parser *self, char wanted)
{
    bool found = peek(self) == wanted;
    self->at += found;
    return found;
}

/* ---- Strings, numbers and words ---- */

/* Copies valid text, undoing escapes if it has any. */
static bool keep_text(parser *self, api_bytes text, bool has_escapes, const place *here, char **to)
{
    if (!self->arena)
        return true;
    if (!charge(self, text.size, here))
        return false;
    *to = allocate(self, text.size + 1);
    if (*to && has_escapes)
        api_unescape(*to, text.data, text.data + text.size);
    else if (*to)
        *(char *)mempcpy(*to, text.data, text.size) = '\0';
    return *to;
}

/* An escape, or a byte that is not printable ASCII. */
static bool skip_unusual(parser *self)
{
    if (self->at == self->text.end || (uint8_t)*self->at < ' ')
        return expected(self, "a closing quote");
    if (*self->at != '\\') {
        int length = api_utf8_length(self->at, self->text.end);
        self->at += length;
        return length || expected(self, "UTF-8");
    }
    uint32_t character;
    const char *end = api_scan_escape(self->at, self->text.end, &character);
    if (!end || !character)
        return expected(self, "an escape that stands for a character other than NUL");
    self->at = end;
    return true;
}

static bool parse_string(parser *self, const place *here, char **to)
{
    const char *first = self->at + 1, *at = first, *end = self->text.end;
    bool has_escapes = false;
    for (;;) {
        while (at < end && (int8_t)*at >= ' ' && *at != '"' && *at != '\\')
            at++;
        if (at < end && *at == '"')
            break;
        self->at = at;
        if (!skip_unusual(self))
            return false;
        has_escapes |= *at == '\\';
        at = self->at;
    }
    self->at = at + 1;
    return keep_text(self, (api_bytes){first, (size_t)(at - first)}, has_escapes, here, to);
}

static bool parse_word(parser *self, const char *word, int type, cJSON *node)
{
    size_t length = strlen(word);
    if ((size_t)(self->text.end - self->at) < length || memcmp(self->at, word, length) != 0)
        return expected(self, "a value");
    self->at += length;
    node->type = type;
    node->valueint = type == cJSON_True;
    return true;
}

static bool parse_number(parser *self, const place *here, cJSON *node)
{
    const char *first = self->at;
    api_decimal decimal;
    double special;
    const char *end = api_scan_decimal(first, self->text.end, &decimal);
    node->type = end ? cJSON_Raw : cJSON_String;
    if (!end)
        end = api_scan_special(first, self->text.end, &special);
    if (!end && first < self->text.end && api_is_digit(*first))
        return expected(self, "a number with no leading zero, and digits after any point or e");
    if (!end)
        return expected(self, "a value");
    self->at = end;
    return keep_text(self, (api_bytes){first, (size_t)(end - first)}, false, here,
                     &node->valuestring);
}

/* ---- Arrays and objects ---- */

static int compare_keys(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static bool fail_repeated(parser *self, const place *here, const char *key)
{
    return api_fail(self->problem, API_REPEATED_KEY,
                    api_pointer_to(pointer_of(here).text, key).text,
                    "the key \"%s\" is given twice", api_excerpt(key, strlen(key)).text);
}

static bool check_keys_differ(parser *self, const place *here, const cJSON *object, size_t count)
{
    if (count <= FEW_KEYS) {
        for (const cJSON *a = object->child; a; a = a->next)
            for (const cJSON *b = a->next; b; b = b->next)
                if (a->string[0] == b->string[0] && strcmp(a->string, b->string) == 0)
                    return fail_repeated(self, here, a->string);
        return true;
    }
    const char **keys = allocate(self, count * sizeof *keys);
    if (!keys)
        return false;
    size_t listed = 0;
    for (const cJSON *member = object->child; member; member = member->next)
        keys[listed++] = member->string;
    qsort(keys, listed, sizeof *keys, compare_keys);
    for (size_t i = 1; i < listed; i++)
        if (strcmp(keys[i - 1], keys[i]) == 0)
            return fail_repeated(self, here, keys[i]);
    return true;
}

/* As cJSON links them: the first child's `prev` is the last. */
static cJSON *append_child(parser *self, const place *here, cJSON *parent)
{
    cJSON *child = charge(self, NODE_CHARGE, here) ? allocate(self, sizeof *child) : nullptr;
    if (!child)
        return nullptr;
    *child = (cJSON){};
    if (parent->child) {
        child->prev = parent->child->prev;
        child->prev->next = child;
    } else {
        parent->child = child;
    }
    parent->child->prev = child;
    return child;
}

static bool parse_value(parser *self, const place *here, cJSON *node);

static bool parse_child(parser *self, const place *here, cJSON *parent, int64_t index)
{
    cJSON unkept = {};
    cJSON *child = self->arena ? append_child(self, here, parent) : &unkept;
    if (!child)
        return false;
    if (parent->type == cJSON_Object) {
        if (peek(self) != '"')
            return expected(self, "a key in double quotes");
        if (!parse_string(self, here, &child->string))
            return false;
        if (!take(self, ':'))
            return expected(self, "a colon");
    }
    place within = {here, child->string, index, here->depth + 1,
                    role_within(here->role, child->string)};
    return parse_value(self, &within, child);
}

static bool parse_container(parser *self, const place *here, cJSON *node)
{
    if (here->depth == API_MAX_JSON_DEPTH)
        return expected(self, "at most 64 levels of nesting");
    bool is_object = *self->at++ == '{';
    char closer = is_object ? '}' : ']';
    node->type = is_object ? cJSON_Object : cJSON_Array;
    if (take(self, closer))
        return true;
    int64_t count = 0;
    do {
        if (!parse_child(self, here, node, count++))
            return false;
    } while (take(self, ','));
    if (!take(self, closer))
        return expected(self, is_object ? "a comma or }" : "a comma or ]");
    return !is_object || !self->arena || check_keys_differ(self, here, node, (size_t)count);
}

static bool lift_array(parser *self, const place *here, cJSON *node)
{
    api_lifted *array = charge(self, sizeof *array, here) ? allocate(self, sizeof *array) : nullptr;
    if (!array)
        return false;
    array->begin = self->at;
    array->origin = self->text.begin;
    array->what = self->text.what;
    if (!OPS_PICK_LOOPS(api_lifting)->outline(array, self->text.end))
        return expected(self, "an array that ends");
    self->at = array->end;
    node->type = API_JSON_LIFTED;
    node->valuestring = (char *)array;
    return true;
}

static bool parse_value(parser *self, const place *here, cJSON *node)
{
    switch (peek(self)) {
    case '[':
        if (here->role == INPUT || here->role == DATA)
            return lift_array(self, here, node);
        return parse_container(self, here, node);
    case '{':
        return parse_container(self, here, node);
    case '"':
        node->type = cJSON_String;
        return parse_string(self, here, &node->valuestring);
    case 't':
        return parse_word(self, "true", cJSON_True, node);
    case 'f':
        return parse_word(self, "false", cJSON_False, node);
    case 'n':
        return parse_word(self, "null", cJSON_NULL, node);
    default:
        return parse_number(self, here, node);
    }
}

static bool parse_all(parser *self, role outermost, cJSON *root)
{
    *root = (cJSON){};
    if (!parse_value(self, &(place){.role = outermost}, root))
        return false;
    peek(self);
    return self->at == self->text.end || expected(self, "the end of the text");
}

static bool check_syntax(api_json_text text, const char *from, api_problem *problem)
{
    cJSON unkept;
    return parse_all(&(parser){.text = text, .at = from, .problem = problem}, OTHER, &unkept);
}

bool api_check_lifted_syntax(const api_lifted *array, api_problem *problem)
{
    return check_syntax((api_json_text){array->what, array->origin, array->end}, array->begin,
                        problem);
}

cJSON *api_json_parse(const api_json_source *source, ops_arena *arena, api_problem *problem)
{
    const char *begin = source->text.size ? source->text.data : "";
    const char *end = begin + source->text.size;
    if (end - begin >= 3 && memcmp(begin, "\xEF\xBB\xBF", 3) == 0)
        begin += 3;
    parser self = {
        .text = {source->what ? source->what : "the body", begin, end},
        .at = begin,
        .arena = arena,
        .problem = problem,
        .limit = source->limit ? source->limit : API_MAX_ENVELOPE,
    };
    cJSON *root = allocate(&self, sizeof *root);
    if (!root || parse_all(&self, source->lift_data ? REQUEST : OTHER, root))
        return root;
    /* The first error may lie in an array that was passed over. */
    if (source->lift_data && problem->kind == API_INVALID_JSON)
        check_syntax(self.text, begin, problem);
    return nullptr;
}
