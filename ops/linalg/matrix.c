#include "ops/linalg/matrix.h"

#include "ops/linalg/multiply_loops.h"

enum { LARGEST_TILE = 1 << 29 }; /* multiply-adds between looks at the deadline */

static bool has_dense_rows(ops_matrix m)
{
    return m.columns == 1 || m.column_stride == 1;
}

static bool has_dense_lines(ops_matrix m)
{
    return has_dense_rows(m) || has_dense_rows(ops_transposed(m));
}

void ops_read_matrices_as(ops_call *call, int arg, ops_dtype dtype)
{
    const ops_tensor *tensor = call->args[arg].tensor;
    bool in_place =
        tensor->rank < 2 ? ops_is_row_major(tensor) : has_dense_lines(ops_matrix_of(tensor));
    if (tensor->dtype != dtype || !in_place)
        ops_read_as(call, arg, dtype);
}

static int64_t multiply_adds(int64_t rows, int64_t columns, int64_t depth)
{
    return ops_saturating_mul(ops_saturating_mul(rows, columns), depth);
}

static ops_multiply_fn *choose_loop(const ops_product *p)
{
    enum { THIN = 4, DEEP = 8 };
    const ops_multipliers *loops = &OPS_PICK_LOOPS(ops_multiply_loops)->of[p->dtype];
    int64_t width = ops_min(p->c.rows, p->c.columns);
    bool suits_dots = width <= THIN && p->a.columns >= width * DEEP && has_dense_rows(p->a) &&
                      has_dense_rows(ops_transposed(p->b));
    return suits_dots ? loops->by_dots : loops->by_tiles;
}

void ops_multiply(const ops_product *product)
{
    choose_loop(product)(product);
}

typedef struct {
    const ops_product *product;
    const ops_walk *batch;
    ops_multiply_fn *loop; /* chosen for the whole, so that threads change no sum */
    int64_t rows, columns; /* of a tile */
    int64_t down, across;  /* tiles in a product */
} tiling;

static bool multiply_tiles(const void *job, int64_t begin, int64_t end, int)
{
    const tiling *tiles = job;
    const ops_product *whole = tiles->product;
    int64_t each = tiles->down * tiles->across;
    ops_cursor cursor;
    ops_cursor_seek(&cursor, tiles->batch, begin / each);
    for (int64_t item = begin, tile = begin % each; item < end; item++) {
        ops_product part = *whole;
        if (each > 1) {
            int64_t row = tile / tiles->across * tiles->rows;
            int64_t column = tile % tiles->across * tiles->columns;
            part.a = ops_rows(part.a, part.dtype, row, tiles->rows);
            part.b = ops_columns(part.b, part.dtype, column, tiles->columns);
            part.c = ops_columns(ops_rows(part.c, part.dtype, row, tiles->rows), part.dtype, column,
                                 tiles->columns);
        }
        part.c.data += cursor.offsets[OPS_PRODUCT_C];
        part.a.data += cursor.offsets[OPS_PRODUCT_A];
        part.b.data += cursor.offsets[OPS_PRODUCT_B];
        tiles->loop(&part);
        if (++tile == each) {
            tile = 0;
            ops_cursor_next(&cursor, tiles->batch);
        }
    }
    return true;
}

/* Kept a multiple of the vector width where it can be. */
static int64_t halved(int64_t size)
{
    int64_t half = ops_divide_up(size, 2);
    return size > 32 ? (half + 15) & ~(int64_t)15 : half;
}

bool ops_multiply_batch(ops_call *call, const ops_product *product, const ops_walk *batch)
{
    const ops_matrix *c = &product->c;
    int64_t count = ops_walk_count(batch);
    tiling tiles = {product, batch, choose_loop(product), c->rows, c->columns, 1, 1};
    while (tiles.rows * tiles.columns > 1 &&
           (count * tiles.down * tiles.across < call->threads ||
            multiply_adds(tiles.rows, tiles.columns, product->a.columns) > LARGEST_TILE)) {
        if (tiles.rows > tiles.columns)
            tiles.rows = halved(tiles.rows);
        else
            tiles.columns = halved(tiles.columns);
        tiles.down = ops_divide_up(c->rows, tiles.rows);
        tiles.across = ops_divide_up(c->columns, tiles.columns);
    }
    return ops_parallel_for(call, count * tiles.down * tiles.across, multiply_tiles, &tiles);
}
