/* A request body as it arrives. It takes address space for all that is to come, so that it is
 * never moved, but is charged to the budget only for the pages that its bytes have reached. */
#pragma once

#include "server/memory/budget.h"

typedef struct {
    /* Set at the start, with the rest zeroed. */
    size_t expected; /* the final `size`, or if not `is_exact` the most that it can be */
    bool is_exact;
    size_t size; /* above 0 to leave a gap before the bytes */

    char *data;
    size_t capacity, charged;
    bool has_huge_pages;
} server_upload;

/* API_BODY_PADDING bytes after the data may be written to. On failure nothing is added. */
bool server_upload_append(server_upload *upload, server_account *account, const char *bytes,
                          size_t count, ops_error *error);

/* A cached block is charged whole, since it is resident. This frees its unfilled part, for an
 * upload that turns out to be slow. */
void server_upload_trim(server_upload *upload, server_account *account);

void server_upload_free(server_upload *upload, server_account *account);
