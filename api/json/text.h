/* JSON strings and UTF-8. */
#pragma once

#include "api/json/envelope.h"

/* The length of the valid character of two bytes or more at `at`, or 0. */
int api_utf8_length(const char *at, const char *end);

/* Decodes the escape whose backslash is at `at`, and returns its end; nullptr if it is malformed,
 * or is half of a surrogate pair. */
const char *api_scan_escape(const char *at, const char *end, uint32_t *character);

/* Copies the inside of a string that is known to be valid, and adds a NUL. */
void api_unescape(char *to, const char *at, const char *end);

/* Puts `parent` before the problem's pointer, so that a pointer is made only once something has
 * failed. Returns false. */
[[gnu::cold]] bool api_place_problem(api_problem *problem, const char *parent);

/* For messages: the text, cut short if it is long. */
api_pointer api_excerpt(const char *text, size_t size);
