#include "api/json/text.h"

#include <stdio.h>
#include <string.h>

static const char escape_letters[] = "\"\\bfnrt/";
static const char escaped_bytes[] = "\"\\\b\f\n\r\t/";

static bool is_surrogate(uint32_t character)
{
    return character >= 0xD800 && character <= 0xDFFF;
}

int api_utf8_length(const char *at, const char *end)
{
    static const uint32_t lowest[] = {0, 0, 0x80, 0x800, 0x10000};
    uint8_t first = (uint8_t)*at;
    int length = first >= 0xF8 ? 0 : first >= 0xF0 ? 4 : first >= 0xE0 ? 3 : first >= 0xC0 ? 2 : 0;
    if (!length || end - at < length)
        return 0;
    uint32_t character = first & 0x7FU >> length;
    for (int i = 1; i < length; i++) {
        if ((at[i] & 0xC0) != 0x80)
            return 0;
        character = character << 6 | (at[i] & 0x3F);
    }
    bool is_valid =
        character >= lowest[length] && character <= 0x10FFFF && !is_surrogate(character);
    return is_valid ? length : 0;
}

static char *write_utf8(char *to, uint32_t character)
{
    int more = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
    *to++ = (char)((more ? 0xFF80U >> more : 0) | character >> 6 * more);
    while (more--)
        *to++ = (char)(0x80 | (character >> 6 * more & 0x3F));
    return to;
}

/* \uXXXX */
static const char *scan_code_unit(const char *at, const char *end, uint32_t *unit)
{
    if (end - at < 6 || at[0] != '\\' || at[1] != 'u')
        return nullptr;
    *unit = 0;
    for (int i = 2; i < 6; i++) {
        unsigned digit = (unsigned)(at[i] - '0');
        unsigned letter = (unsigned)((at[i] | 0x20) - 'a');
        if (digit >= 10 && letter >= 6)
            return nullptr;
        *unit = *unit << 4 | (digit < 10 ? digit : letter + 10);
    }
    return at + 6;
}

const char *api_scan_escape(const char *at, const char *end, uint32_t *character)
{
    const char *letter = end - at > 1 && at[1] ? strchr(escape_letters, at[1]) : nullptr;
    if (letter) {
        *character = (uint32_t)escaped_bytes[letter - escape_letters];
        return at + 2;
    }
    at = scan_code_unit(at, end, character);
    if (!at || !is_surrogate(*character))
        return at;
    uint32_t low;
    at = scan_code_unit(at, end, &low);
    if (!at || *character >= 0xDC00 || low < 0xDC00 || low > 0xDFFF)
        return nullptr;
    *character = 0x10000 + ((*character & 0x3FF) << 10 | (low & 0x3FF));
    return at;
}

void api_unescape(char *to, const char *at, const char *end)
{
    while (at < end) {
        uint32_t character = 0;
        if (*at == '\\') {
            at = api_scan_escape(at, end, &character);
            to = write_utf8(to, character);
        } else {
            *to++ = *at++;
        }
    }
    *to = '\0';
}

size_t api_json_quote(char *to, const char *text)
{
    char *start = to;
    *to++ = '"';
    for (const char *end = text + strlen(text); text < end;) {
        uint8_t byte = (uint8_t)*text;
        int length = byte < 0x80 ? 1 : api_utf8_length(text, end);
        if (!length) {
            to = stpcpy(to, "\\ufffd");
        } else if (length > 1) {
            to = mempcpy(to, text, (size_t)length);
        } else if (byte >= ' ' && byte != '"' && byte != '\\') {
            *to++ = *text;
        } else {
            const char *escaped = strchr(escaped_bytes, byte);
            to += escaped ? sprintf(to, "\\%c", escape_letters[escaped - escaped_bytes])
                          : sprintf(to, "\\u%04x", byte);
        }
        text += length ? length : 1;
    }
    return (size_t)(stpcpy(to, "\"") - start);
}

void api_mend_utf8(char *text)
{
    for (char *end = text + strlen(text); text < end;) {
        int length = (uint8_t)*text < 0x80 ? 1 : api_utf8_length(text, end);
        if (length)
            text += length;
        else
            *text++ = '?';
    }
}

api_pointer api_excerpt(const char *text, size_t size)
{
    enum { LONGEST = 64 };
    api_pointer excerpt;
    snprintf(excerpt.text, sizeof excerpt.text, "%.*s%s", size > LONGEST ? LONGEST : (int)size,
             text, size > LONGEST ? "..." : "");
    return excerpt;
}

bool api_place_problem(api_problem *problem, const char *parent)
{
    char whole[2 * sizeof problem->pointer];
    snprintf(whole, sizeof whole, "%s%s", parent, problem->pointer);
    *(char *)mempcpy(problem->pointer, whole, strnlen(whole, sizeof problem->pointer - 1)) = '\0';
    return false;
}
