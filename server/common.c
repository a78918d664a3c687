#include "server/common.h"

#include <stdarg.h>
#include <stdio.h>

bool server_complain(const char *format, ...)
{
    char line[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    /* It may quote a file's name or contents, which must not drive the terminal or forge a line. */
    for (char *at = line; *at; at++)
        if ((unsigned char)*at < ' ')
            *at = ' ';
    fprintf(stderr, "opserve: %s\n", line);
    return false;
}
