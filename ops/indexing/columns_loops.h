/* Picking the same columns from each of many rows. A band of rows is transposed, so that one load
 * fetches a column of it, and the columns that are picked are transposed back. */
#pragma once

#include "ops/core/bytes.h"

enum { OPS_COLUMN_BYTES = sizeof(ops_line) };

/* Rows are adjacent. Each has at least OPS_COLUMN_BYTES, in the source and in the result. */
typedef struct {
    int64_t length, count; /* columns of the source, and of the result */
    const int32_t *index;  /* all in range */
} ops_columns;

/* Does up to OPS_COLUMN_BYTES / size rows. `room` holds a line for each column of the source. */
typedef void ops_columns_fn(char *to, const char *from, int rows, const ops_columns *columns,
                            ops_line *room);

typedef struct {
    ops_columns_fn *by_width[3]; /* of 1, 2 and 4 bytes */
} ops_columns_table;

OPS_DECLARE_LOOPS(ops_columns_table, ops_columns_loops);
