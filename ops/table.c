/* The op table, in order of name. */
#include <stdlib.h>
#include <string.h>

#include "ops/core/tensor.h"

#define OP(name) extern const ops_op ops_op_##name;
#include "ops/table.def"
#undef OP

static const ops_op *table[] = {
#define OP(name) &ops_op_##name,
#include "ops/table.def"
#undef OP
};

static int compare_name(const void *name, const void *row)
{
    return strcmp(name, (*(const ops_op *const *)row)->name);
}

static int compare_rows(const void *a, const void *b)
{
    return compare_name((*(const ops_op *const *)a)->name, b);
}

/* The priority puts this before a program's own constructors, which may look ops up. */
[[gnu::constructor(101)]] static void sort_table(void)
{
    qsort(table, OPS_LENGTH(table), sizeof table[0], compare_rows);
}

int ops_count(void)
{
    return OPS_LENGTH(table);
}

const ops_op *ops_at(int index)
{
    return table[index];
}

const ops_op *ops_find(const char *name)
{
    const ops_op **row = bsearch(name, table, OPS_LENGTH(table), sizeof table[0], compare_name);
    return row ? *row : nullptr;
}
