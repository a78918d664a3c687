/* What embedding and embedding_bag share. */
#pragma once

#include "ops/shape/shape.h"

enum { OPS_EMBEDDING_IDS, OPS_EMBEDDING_TABLE }; /* the first two arguments of both */

/* Checks the table, and the arguments that say which row is padding and how long a row may be. */
bool ops_check_table(ops_call *call, int padding_arg, int max_norm_arg);

/* What a row of floats is multiplied by to keep its norm within `max_norm`. */
double ops_renorm_scale(const void *row, ops_dtype dtype, int64_t count, double max_norm,
                        double norm_type);

/* Nanoseconds for each element that it is given. */
enum { OPS_RENORM_COST = 20 };
