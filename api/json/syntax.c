#include "api/json/syntax.h"

#include <stdio.h>
#include <string.h>

#include "api/json/text.h"
#include "api/number/words.h"

static bool starts_with(const char *at, const char *end, const char *word)
{
    return (size_t)(end - at) >= strlen(word) && memcmp(at, word, strlen(word)) == 0;
}

static bool follows_comma(const char *begin, const char *at)
{
    while (at > begin && api_is_space(at[-1]))
        at--;
    return at > begin && at[-1] == ',';
}

static const char *likely_cause(const api_json_text *text, const char *at)
{
    static const char python[] = "; this looks like Python's repr, so use json.dumps";
    static const char special[] = "; write NaN, Infinity or -Infinity";
    static const char comment[] = "; JSON has no comments";
    static const char number[] = "; numbers are written as in 1, -0.5 and 2.5e-3";
    static const char wide[] = "; it looks like UTF-16 or UTF-32, so save it as UTF-8";
    static const struct {
        const char *start, *cause;
    } causes[] = {
        {"True", python},
        {"False", python},
        {"None", python},
        {"(", python},
        {"nan", special},
        {"inf", special},
        {"-inf", special},
        {"Inf", special},
        {"-Inf", special},
        {"//", comment},
        {"/*", comment},
        {"#", comment},
        {"+", number},
        {".", number},
        {"-", number},
        {"\xFF\xFE", wide},
        {"\xFE\xFF", wide},
        {"'", "; JSON takes double quotes"},
        {"\xE2\x80\x9C", "; JSON takes straight quotes"},
        {"\xC2\xA0", "; that is a no-break space"},
        {"\x1F\x8B", "; it looks like gzip, so send Content-Encoding: gzip"},
        {"```", "; that is a Markdown fence, so send only what is inside it"},
        {"@", "; curl sends a file with --data-binary @FILE"},
    };
    size_t size = (size_t)(text->end - text->begin);
    if (size > 8 && !text->begin[7] && !text->begin[6] && text->begin[8] == '{')
        return "; it looks like safetensors, so send Content-Type: application/x-safetensors";
    if (memchr(text->begin, '\0', size < 4 ? size : 4))
        return wide;
    for (size_t i = 0; i < sizeof causes / sizeof causes[0]; i++)
        if (starts_with(at, text->end, causes[i].start))
            return causes[i].cause;
    if (at < text->end && (*at == ']' || *at == '}') && follows_comma(text->begin, at))
        return "; JSON allows no comma after the last item";
    return "";
}

static api_pointer describe_found(const char *at, const char *end)
{
    enum { LONGEST = 20 };
    api_pointer found = {"the end"};
    int length = 0;
    while (at + length < end && length < LONGEST && at[length] >= ' ' && at[length] < 0x7F)
        length++;
    if (length)
        snprintf(found.text, sizeof found.text, "`%.*s`", length, at);
    else if (at < end)
        snprintf(found.text, sizeof found.text, "the byte 0x%02X", (uint8_t)*at);
    return found;
}

bool api_fail_syntax(const api_json_text *text, const char *at, const char *expected,
                     api_problem *problem)
{
    if (text->begin == text->end)
        return api_fail(problem, API_INVALID_JSON, nullptr, "%s is empty, but it must be JSON",
                        text->what);
    size_t line = 1;
    const char *line_start = text->begin;
    for (const char *end; (end = memchr(line_start, '\n', (size_t)(at - line_start))); line++)
        line_start = end + 1;
    return api_fail(problem, API_INVALID_JSON, nullptr,
                    "%s is not valid JSON at line %zu, column %td: expected %s, found %s%s",
                    text->what, line, at - line_start + 1, expected,
                    describe_found(at, text->end).text, likely_cause(text, at));
}
