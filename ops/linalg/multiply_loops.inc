/* The loops of multiply_loops.h for one TYPE. */

#define AT(m, row, column) ((TYPE *)(m).data)[(row) * (m).row_stride + (column) * (m).column_stride]
#define LANES OPS_LANES(TYPE)
#define TILE_COLUMNS (TILE_VECTORS * LANES)
#define vector NAMED(ops_vector)
#define tile NAMED(tile)

static inline TYPE NAMED(factor)(ops_scalar scalar)
{
    return scalar.dtype == OPS_FLOAT64 ? (TYPE)scalar.real : (TYPE)scalar.integer;
}

#define STORE(c, sum, alpha, beta) \
    ((c) = (beta) == 0 ? (alpha) * (sum) : (alpha) * (sum) + (beta) * (c))

/* ---- By tiles ---- */

/* Some rows of a, times a panel of b whose rows are whole vectors. */
typedef struct {
    ops_matrix c, a;
    const TYPE *panel;
    int64_t panel_stride;
    TYPE alpha, beta;
} tile;

[[gnu::noinline]] static void NAMED(store_part)(const tile *t, TYPE sums[][TILE_COLUMNS])
{
    const ops_matrix c = t->c;
    const TYPE alpha = t->alpha, beta = t->beta;
    for (int64_t j = 0; j < c.columns; j++)
        for (int64_t i = 0; i < c.rows; i++)
            STORE(AT(c, i, j), sums[i][j], alpha, beta);
}

OPS_INLINE void NAMED(multiply_tile)(const tile *t, int rows, int vectors)
{
    vector sums[TILE_ROWS][TILE_VECTORS] = {};
    const TYPE *a = &AT(t->a, 0, 0), *b = t->panel;
    for (int64_t k = t->a.columns; k > 0; k--, a += t->a.column_stride, b += t->panel_stride) {
        OPS_FOR_UNROLLED (i, rows) {
            vector repeated = a[i * t->a.row_stride] - (vector){};
            OPS_FOR_UNROLLED (v, vectors)
                sums[i][v] = NAMED(ops_multiply_add)(repeated, ((const vector *)b)[v], sums[i][v]);
        }
    }

    const ops_matrix c = t->c;
    const TYPE alpha = t->alpha, beta = t->beta;
    if (c.columns == vectors * LANES && c.column_stride == 1) {
        OPS_FOR_UNROLLED (i, rows)
            OPS_FOR_UNROLLED (v, vectors)
                STORE(((vector *)&AT(c, i, 0))[v], sums[i][v], alpha, beta);
        return;
    }
    TYPE spilled[TILE_ROWS][TILE_COLUMNS];
    OPS_FOR_UNROLLED (i, rows)
        OPS_FOR_UNROLLED (v, vectors)
            ((vector *)spilled[i])[v] = sums[i][v];
    NAMED(store_part)(t, spilled);
}

#define DEFINE_TILE(rows, vectors)                            \
    static void NAMED(tile_##rows##_##vectors)(const tile *t) \
    {                                                         \
        NAMED(multiply_tile)(t, rows, vectors);               \
    }
#define TILE_ENTRY(rows, vectors) [rows - 1][vectors - 1] = NAMED(tile_##rows##_##vectors),
EACH_TILE_SHAPE(DEFINE_TILE)
static void (*const NAMED(tiles)[TILE_ROWS][TILE_VECTORS])(const tile *) = {
    EACH_TILE_SHAPE(TILE_ENTRY)};

/* Copies b's columns from `first` on into panels, one after another. */
static void NAMED(pack)(TYPE *panel, ops_matrix b, int64_t first, ops_dtype dtype)
{
    const int64_t size = sizeof(TYPE);
    for (; first < b.columns; first += TILE_COLUMNS, panel += b.rows * TILE_COLUMNS) {
        int64_t columns = ops_min(b.columns - first, TILE_COLUMNS);
        /* Stray subnormals in the unused lanes would be slow. */
        for (int64_t k = 0; columns % LANES && k < b.rows; k++)
            ((vector *)(panel + k * TILE_COLUMNS))[columns / LANES] = (vector){};
        ops_copy_rectangle(panel, &AT(b, 0, first), dtype,
                           &(ops_rectangle){b.rows, columns, TILE_COLUMNS * size, size,
                                            b.row_stride * size, b.column_stride * size});
    }
}

/* How many of b's columns are read where they lie. Rows that are far apart evict one another, so
 * copying them pays if they are read often. */
static int64_t NAMED(columns_in_place)(ops_matrix b, int64_t a_rows)
{
    enum { FEW_ROWS = 3 * TILE_ROWS, NEAR_BYTES = 512 };
    if (b.column_stride != 1 ||
        (a_rows > FEW_ROWS && b.row_stride > NEAR_BYTES / (int)sizeof(TYPE)))
        return 0;
    return b.columns % LANES ? b.columns - b.columns % TILE_COLUMNS : b.columns;
}

/* For a part of b that fits in PACKED_BYTES. */
static void NAMED(multiply_block)(const ops_product *p, TYPE alpha, TYPE beta)
{
    alignas(OPS_VECTOR_BYTES) TYPE packed[PACKED_BYTES / sizeof(TYPE)];
    int64_t in_place = NAMED(columns_in_place)(p->b, p->a.rows);
    NAMED(pack)(packed, p->b, in_place, p->dtype);
    tile t = {p->c, p->a, .alpha = alpha, .beta = beta};
    for (int64_t row = 0; row < p->c.rows; row += TILE_ROWS) {
        t.c.rows = ops_min(p->c.rows - row, TILE_ROWS);
        t.a.data = (char *)&AT(p->a, row, 0);
        for (int64_t column = 0; column < p->c.columns; column += TILE_COLUMNS) {
            t.c.data = (char *)&AT(p->c, row, column);
            t.c.columns = ops_min(p->c.columns - column, TILE_COLUMNS);
            t.panel =
                column < in_place ? &AT(p->b, 0, column) : packed + (column - in_place) * p->b.rows;
            t.panel_stride = column < in_place ? p->b.row_stride : TILE_COLUMNS;
            NAMED(tiles)[t.c.rows - 1][(t.c.columns - 1) / LANES](&t);
        }
    }
}

OPS_INLINE void NAMED(add_rows)(TYPE *restrict sums, ops_matrix row, int64_t first, ops_matrix b,
                                int count)
{
    const TYPE *terms = &AT(b, first, 0);
    for (int64_t j = 0; j < b.columns; j++)
        OPS_FOR_UNROLLED (k, count)
            sums[j] = OPS_MULTIPLY_ADD(AT(row, 0, first + k), terms[k * b.row_stride + j], sums[j]);
}

/* The same sums for a row or two of a, reading b's rows from end to end. */
static void NAMED(stream_block)(const ops_product *p, TYPE alpha, TYPE beta)
{
    enum { STEP = 4 };
    const ops_matrix a = p->a, b = p->b, c = p->c;
    TYPE sums[STREAMED_ROWS][STREAMED_COLUMNS];
    for (int64_t i = 0; i < c.rows; i++)
        memset(sums[i], 0, (size_t)c.columns * sizeof(TYPE));
    int64_t k = 0;
    for (; k + STEP <= a.columns; k += STEP)
        for (int64_t i = 0; i < c.rows; i++)
            NAMED(add_rows)(sums[i], ops_rows(a, p->dtype, i, 1), k, b, STEP);
    for (; k < a.columns; k++)
        for (int64_t i = 0; i < c.rows; i++)
            NAMED(add_rows)(sums[i], ops_rows(a, p->dtype, i, 1), k, b, 1);
    for (int64_t i = 0; i < c.rows; i++)
        for (int64_t j = 0; j < c.columns; j++)
            STORE(AT(c, i, j), sums[i][j], alpha, beta);
}

/* The same sums again, for a product that is done before a tile could be set up. */
static void NAMED(multiply_tiny)(const ops_product *p, TYPE alpha, TYPE beta)
{
    const ops_matrix a = p->a, b = p->b, c = p->c;
    for (int64_t i = 0; i < c.rows; i++) {
        /* Two columns at a time, the last of which may be summed twice. */
        for (int64_t j = 0; j < c.columns; j += 2) {
            int64_t next = ops_min(j + 1, c.columns - 1);
            TYPE left = 0, right = 0;
            for (int64_t k = 0; k < a.columns; k++) {
                left = OPS_MULTIPLY_ADD(AT(a, i, k), AT(b, k, j), left);
                right = OPS_MULTIPLY_ADD(AT(a, i, k), AT(b, k, next), right);
            }
            STORE(AT(c, i, j), left, alpha, beta);
            if (next != j)
                STORE(AT(c, i, next), right, alpha, beta);
        }
    }
}

/* Roughly, in the time of one vector's multiply-add. */
static int64_t NAMED(tiling_cost)(ops_matrix c, ops_matrix a, ops_matrix b)
{
    int64_t depth = ops_min(a.columns, BAND_DEPTH);
    int64_t arithmetic = c.rows * ops_divide_up(c.columns, LANES) * depth;
    return arithmetic + (a.column_stride == 1 ? 0 : arithmetic / 4) +
           (b.column_stride == 1 ? 0 : depth * c.columns) +
           (c.column_stride == 1 ? 0 : 2 * c.rows * c.columns);
}

static void NAMED(by_tiles)(const ops_product *product)
{
    enum { PACKED = PACKED_BYTES / sizeof(TYPE), TINY = 96 };
    TYPE alpha = NAMED(factor)(product->alpha), beta = NAMED(factor)(product->beta);
    int64_t depth = product->a.columns;
    if (product->c.rows * product->c.columns * depth <= TINY) {
        NAMED(multiply_tiny)(product, alpha, beta);
        return;
    }
    ops_product turned = ops_transposed_product(product);
    if (NAMED(tiling_cost)(turned.c, turned.a, turned.b) <
        NAMED(tiling_cost)(product->c, product->a, product->b))
        product = &turned;

    int64_t band = ops_min(depth, BAND_DEPTH);
    bool streams = product->c.rows <= STREAMED_ROWS && product->b.column_stride == 1 &&
                   product->c.columns >= 4 * TILE_COLUMNS;
    if (!streams && depth == band && band * (product->c.columns + TILE_COLUMNS) <= PACKED) {
        NAMED(multiply_block)(product, alpha, beta);
        return;
    }
    ops_product block = *product;
    int64_t width = streams ? STREAMED_COLUMNS : PACKED / band / TILE_COLUMNS * TILE_COLUMNS;
    for (int64_t column = 0; column < product->c.columns; column += width) {
        block.c = ops_columns(product->c, block.dtype, column, width);
        ops_matrix b = ops_columns(product->b, block.dtype, column, width);
        for (int64_t k = 0; k < depth; k += band) {
            block.a = ops_columns(product->a, block.dtype, k, band);
            block.b = ops_rows(b, block.dtype, k, band);
            (streams ? NAMED(stream_block) : NAMED(multiply_block))(&block, alpha, k ? 1 : beta);
        }
    }
}

/* ---- By dot products ---- */

/* Of `rows` rows of a from `row` on, with one column of b. */
OPS_INLINE void NAMED(dots)(const ops_product *p, int64_t row, int rows, int64_t column)
{
    enum { PARTS = DOT_BYTES / OPS_VECTOR_BYTES, STEP = DOT_BYTES / sizeof(TYPE) };
    const TYPE *a = &AT(p->a, row, 0), *b = &AT(p->b, 0, column);
    const int64_t depth = p->a.columns, whole = depth - depth % STEP, stride = p->a.row_stride;
    vector sums[DOTS_ABREAST][PARTS] = {};
    for (int64_t k = 0; k < whole; k += STEP)
        OPS_FOR_UNROLLED (i, rows)
            OPS_FOR_UNROLLED (v, PARTS)
                sums[i][v] = NAMED(ops_multiply_add)(((const vector *)(a + i * stride + k))[v],
                                                     ((const vector *)(b + k))[v], sums[i][v]);

    TYPE alpha = NAMED(factor)(p->alpha), beta = NAMED(factor)(p->beta);
    OPS_FOR_UNROLLED (i, rows) {
        TYPE partial[STEP];
        OPS_FOR_UNROLLED (v, PARTS)
            ((vector *)partial)[v] = sums[i][v];
        OPS_FOR_UNROLLED (round, __builtin_ctz(STEP)) {
            const int half = STEP / 2 >> round;
            OPS_FOR_UNROLLED (lane, half)
                partial[lane] += partial[lane + half];
        }
        TYPE sum = partial[0];
        for (int64_t k = whole; k < depth; k++)
            sum = OPS_MULTIPLY_ADD(a[i * stride + k], b[k], sum);
        STORE(AT(p->c, row + i, column), sum, alpha, beta);
    }
}

static void NAMED(by_dots)(const ops_product *product)
{
    ops_product p =
        product->c.rows < product->c.columns ? ops_transposed_product(product) : *product;
    int64_t row = 0;
    for (; row + DOTS_ABREAST <= p.c.rows; row += DOTS_ABREAST)
        for (int64_t column = 0; column < p.c.columns; column++)
            NAMED(dots)(&p, row, DOTS_ABREAST, column);
    for (; row < p.c.rows; row++)
        for (int64_t column = 0; column < p.c.columns; column++)
            NAMED(dots)(&p, row, 1, column);
}

#undef AT
#undef LANES
#undef TILE_COLUMNS
#undef vector
#undef tile
#undef STORE
#undef DEFINE_TILE
#undef TILE_ENTRY
#undef TYPE
