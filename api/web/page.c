/* GET /: one document, from the files beside this one. */
#include <string.h>

#include "api/endpoints.h"
#include "ops/core/tensor.h"

static const uint8_t markup[] = {
#embed "page.html"
};
static const uint8_t style[] = {
#embed "page.css"
};
static const uint8_t script[] = {
#embed "grids.js" suffix(, )
#embed "snippets.js" suffix(, )
#embed "page.js"
};

#define BYTES(array) ((api_bytes){(const char *)(array), sizeof(array)})
#define TEXT(literal) ((api_bytes){literal, sizeof(literal) - 1})

bool api_page(api_exchange *exchange)
{
    const api_bytes parts[] = {
        BYTES(markup), TEXT("<style>"),     BYTES(style), TEXT("</style><script type=\"module\">"),
        BYTES(script), TEXT("</script>\n"),
    };
    api_bytes *pieces = ops_arena_alloc(exchange->arena, sizeof parts);
    if (!pieces)
        return api_fail_memory(exchange);
    memcpy(pieces, parts, sizeof parts);
    exchange->reply = (api_reply){200, "text/html; charset=utf-8", pieces, OPS_LENGTH(parts)};
    return true;
}
