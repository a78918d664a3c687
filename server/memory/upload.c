#include "server/memory/upload.h"

#include <string.h>
#include <sys/mman.h>

#include "api/exchange.h"
#include "ops/core/error.h"

/* What is charged for `needed` bytes: a little ahead, so that few pieces need the budget's lock,
 * and so that a huge page is paid for before it is touched. */
static size_t charge_for(const server_upload *upload, size_t needed)
{
    size_t ahead = server_block_size(needed + MIN(needed, SERVER_HUGE_PAGE));
    return MIN(ahead, upload->capacity);
}

static bool open_upload(server_upload *upload, server_account *account, ops_error *error)
{
    size_t capacity = server_block_size(upload->expected + API_BODY_PADDING);
    if (upload->is_exact && (upload->data = server_account_take_cached(account, &capacity))) {
        upload->charged = capacity;
        upload->has_huge_pages = true;
    } else if ((upload->data = server_map(capacity))) {
        server_use_huge_pages(upload->data, capacity, false);
    } else {
        return ops_error_set(error, OPS_NO_MEMORY, nullptr, "the system is out of memory");
    }
    upload->capacity = capacity;
    return true;
}

static bool grow(server_upload *upload, server_account *account, size_t needed, ops_error *error)
{
    size_t charge = charge_for(upload, needed);
    if (!server_account_charge(account, charge - upload->charged, error))
        return false;
    upload->charged = charge;
    if (needed >= SERVER_HUGE_PAGE && !upload->has_huge_pages) {
        server_use_huge_pages(upload->data, upload->capacity, true);
        upload->has_huge_pages = true;
    }
    return true;
}

bool server_upload_append(server_upload *upload, server_account *account, const char *bytes,
                          size_t count, ops_error *error)
{
    size_t needed = upload->size + count + API_BODY_PADDING;
    if (!upload->data && !open_upload(upload, account, error))
        return false;
    if (needed > upload->charged && !grow(upload, account, needed, error))
        return false;
    memcpy(upload->data + upload->size, bytes, count);
    upload->size += count;
    return true;
}

void server_upload_trim(server_upload *upload, server_account *account)
{
    size_t kept = charge_for(upload, upload->size + API_BODY_PADDING);
    if (upload->charged <= kept)
        return;
    server_use_huge_pages(upload->data, upload->capacity, false);
    upload->has_huge_pages = false;
    madvise(upload->data + kept, upload->charged - kept, MADV_DONTNEED);
    server_account_refund(account, upload->charged - kept);
    upload->charged = kept;
}

void server_upload_free(server_upload *upload, server_account *account)
{
    if (!upload->data)
        return;
    if (upload->charged == upload->capacity) {
        account->memory.give(&account->memory, upload->data, upload->capacity);
    } else {
        munmap(upload->data, upload->capacity);
        server_account_refund(account, upload->charged);
    }
    *upload = (server_upload){};
}
