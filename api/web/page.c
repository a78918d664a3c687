/* GET /: one document, from the files beside this one. */
#include <string.h>

#include "api/embed.h"
#include "api/endpoints.h"
#include "ops/core/tensor.h"

API_EMBED(page_markup, "api/web/page.html")
API_EMBED(page_style, "api/web/page.css")
API_EMBED(page_grids, "api/web/grids.js")
API_EMBED(page_snippets, "api/web/snippets.js")
API_EMBED(page_script, "api/web/page.js")

#define TEXT(literal) ((api_bytes){literal, sizeof(literal) - 1})

bool api_page(api_exchange *exchange)
{
    const api_bytes parts[] = {
        page_markup(), TEXT("<style>"), page_style(),  TEXT("</style><script type=\"module\">"),
        page_grids(),  page_snippets(), page_script(), TEXT("</script>\n"),
    };
    api_bytes *pieces = ops_arena_alloc(exchange->arena, sizeof parts);
    if (!pieces)
        return api_fail_memory(exchange);
    memcpy(pieces, parts, sizeof parts);
    exchange->reply = (api_reply){200, "text/html; charset=utf-8", pieces, OPS_LENGTH(parts)};
    return true;
}
