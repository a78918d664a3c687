/* The loops of linalg_loops.h for one TYPE. */

#define AT(m, row, column) \
    ((TYPE *)(m).data)[(row) * (m).row_stride + (column) * (m).column_stride]
#define TILE_COLUMNS (TILE_VECTORS * OPS_LANES(TYPE))

typedef OPS_VECTOR(TYPE) NAMED(vector);

static inline TYPE NAMED(factor)(ops_scalar scalar)
{
    return scalar.dtype == OPS_FLOAT64 ? (TYPE)scalar.real : (TYPE)scalar.integer;
}

OPS_INLINE void NAMED(store)(TYPE *c, TYPE sum, TYPE alpha, TYPE beta)
{
    *c = beta == 0 ? alpha * sum : alpha * sum + beta * *c;
}

/* Four sums, so that each addition need not wait for the last. */
OPS_INLINE TYPE NAMED(dot)(const TYPE *a, int64_t a_stride, const TYPE *b, int64_t b_stride,
                           int64_t count)
{
    TYPE s0 = 0, s1 = 0, s2 = 0, s3 = 0;
    for (; count >= 4; count -= 4, a += 4 * a_stride, b += 4 * b_stride) {
        s0 += a[0] * b[0];
        s1 += a[a_stride] * b[b_stride];
        s2 += a[2 * a_stride] * b[2 * b_stride];
        s3 += a[3 * a_stride] * b[3 * b_stride];
    }
    for (int64_t k = 0; k < (count & 3); k++)
        s0 += a[k * a_stride] * b[k * b_stride];
    return (s0 + s1) + (s2 + s3);
}

static void NAMED(multiply_by_element)(const ops_product *product)
{
    const ops_matrix a = product->a, b = product->b, c = product->c;
    TYPE alpha = NAMED(factor)(product->alpha), beta = NAMED(factor)(product->beta);
    for (int64_t i = 0; i < c.rows; i++) {
        for (int64_t j = 0; j < c.columns; j++) {
            TYPE sum = a.columns ? NAMED(dot)(&AT(a, i, 0), a.column_stride, &AT(b, 0, j),
                                              b.row_stride, a.columns)
                                 : 0;
            NAMED(store)(&AT(c, i, j), sum, alpha, beta);
        }
    }
}

/* c and a have up to TILE_ROWS rows. A missing one repeats the last, and is not stored. */
OPS_INLINE void NAMED(multiply_tile)(ops_matrix c, ops_matrix a, const TYPE *panel, TYPE alpha,
                                     TYPE beta)
{
    const TYPE *rows[TILE_ROWS];
    for (int i = 0; i < TILE_ROWS; i++)
        rows[i] = &AT(a, ops_min(i, a.rows - 1), 0);
    NAMED(vector) sums[TILE_ROWS][TILE_VECTORS] = {0};
    const NAMED(vector) *next = (const NAMED(vector) *)panel;
    for (int64_t k = 0; k < a.columns; k++, next += TILE_VECTORS)
        for (int i = 0; i < TILE_ROWS; i++)
            for (int v = 0; v < TILE_VECTORS; v++)
                sums[i][v] += rows[i][k * a.column_stride] * next[v];

    if (c.rows == TILE_ROWS && c.columns == TILE_COLUMNS && c.column_stride == 1) {
        for (int i = 0; i < TILE_ROWS; i++) {
            NAMED(vector) *row = (NAMED(vector) *)&AT(c, i, 0);
            for (int v = 0; v < TILE_VECTORS; v++)
                row[v] = beta == 0 ? alpha * sums[i][v] : alpha * sums[i][v] + beta * row[v];
        }
        return;
    }
    TYPE tile[TILE_ROWS][TILE_COLUMNS];
    for (int i = 0; i < TILE_ROWS; i++)
        for (int v = 0; v < TILE_VECTORS; v++)
            ((NAMED(vector) *)tile[i])[v] = sums[i][v];
    for (int64_t i = 0; i < c.rows; i++)
        for (int64_t j = 0; j < c.columns; j++)
            NAMED(store)(&AT(c, i, j), tile[i][j], alpha, beta);
}

static inline void NAMED(multiply)(const ops_product *product)
{
    ops_dtype dtype = product->dtype;
    if (product->c.columns < 4 || product->a.columns < 4 ||
        (product->c.rows == 1 && product->b.row_stride == 1)) {
        NAMED(multiply_by_element)(product);
        return;
    }
    TYPE alpha = NAMED(factor)(product->alpha);
    TYPE panel[PANEL_DEPTH][TILE_COLUMNS] __attribute__((aligned(OPS_VECTOR_BYTES)));
    for (int64_t depth = 0; depth < product->a.columns; depth += PANEL_DEPTH) {
        TYPE beta = depth == 0 ? NAMED(factor)(product->beta) : 1;
        ops_matrix a = ops_columns(product->a, dtype, depth, PANEL_DEPTH);
        ops_matrix band = ops_rows(product->b, dtype, depth, PANEL_DEPTH);
        for (int64_t column = 0; column < band.columns; column += TILE_COLUMNS) {
            ops_matrix b = ops_columns(band, dtype, column, TILE_COLUMNS);
            ops_matrix c = ops_columns(product->c, dtype, column, TILE_COLUMNS);
            for (int64_t k = 0; k < b.rows; k++)
                for (int j = 0; j < TILE_COLUMNS; j++)
                    panel[k][j] = j < b.columns ? AT(b, k, j) : 0;
            for (int64_t row = 0; row < c.rows; row += TILE_ROWS) {
                ops_matrix tile = ops_rows(c, dtype, row, TILE_ROWS);
                NAMED(multiply_tile)(tile, ops_rows(a, dtype, row, TILE_ROWS), *panel, alpha, beta);
            }
        }
    }
}

static void NAMED(gather)(void *row, const void *image, const int64_t *offsets, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        ((TYPE *)row)[i] = offsets[i] == OPS_IN_PADDING ? 0 : ((const TYPE *)image)[offsets[i]];
}

static void NAMED(scatter_add)(void *image, const void *row, const int64_t *offsets, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        if (offsets[i] != OPS_IN_PADDING)
            ((TYPE *)image)[offsets[i]] += ((const TYPE *)row)[i];
}

#undef AT
#undef TILE_COLUMNS
#undef TYPE
