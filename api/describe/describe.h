/* An op's table row as JSON, for GET /ops and the OpenAPI document. */
#pragma once

#include "api/json/envelope.h"

/* Each adds a member to `parent`, as those of json/envelope.h do. */
void api_add_default(cJSON *parent, const ops_arg *arg); /* if the row gives one */
void api_add_words(cJSON *parent, const char *key, const char *const *words);
void api_add_dtypes(cJSON *parent, const char *key, ops_dtype_set dtypes);
bool api_add_example(api_exchange *exchange, cJSON *parent, const ops_op *op);
