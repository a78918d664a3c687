/* An op's table row as JSON. */
#pragma once

#include "api/json/envelope.h"

/* Each adds a member to `parent`, as those of json/envelope.h do. */
void api_add_scalar(cJSON *parent, const char *key, ops_scalar scalar);
void api_add_words(cJSON *parent, const char *key, const char *const *words);
void api_add_dtypes(cJSON *parent, const char *key, ops_dtype_set dtypes);
bool api_add_example(api_exchange *exchange, cJSON *parent, const ops_op *op);

/* A param as a request would give it. Adds nothing for an input, or for a value left out. */
void api_add_param(cJSON *parent, const char *key, const ops_arg *arg, const ops_value *value);
