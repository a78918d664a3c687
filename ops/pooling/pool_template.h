/* The pooling loops for one dtype. pool_loops.c includes this once for each, having defined T and
 * LANES, and for a float the integer INDEX that is as wide, or for an integer its UNSIGNED twin. */

#ifdef UNSIGNED
#define INDEX T
#define SUM UNSIGNED
#define LOWEST line->lowest
#define WINS(tap, best) ((tap) > (best))
#define DIVIDE(sum) (T) divide_whole(sum, line->whole_divisor)
#else
#define SUM T
#define LOWEST -INFINITY
#define WINS(tap, best) (((tap) > (best)) | ((tap) != (tap)))
#define DIVIDE(sum) ((sum) / (T)line->divisor)
#endif

#define OF(name) OPS_JOIN(name, T)

typedef OPS_VECTOR(T) OF(values);
typedef OPS_VECTOR(SUM) OF(sums);
typedef OPS_VECTOR(INDEX) OF(masks);

OPS_INLINE OF(values) OF(load)(const T *from, int64_t step, spacing how)
{
    if (how == ADJACENT)
        return *(const OF(values) *)from;
    if (how == ALTERNATE) /* the second load ends at the last element wanted */
        return __builtin_shufflevector(*(const OF(values) *)from,
                                       *(const OF(values) *)(from + LANES - 1),
                                       OPS_JOIN(EACH, LANES)(ALTERNATE_LANE, LANES));
    return (OF(values)){OPS_JOIN(EACH, LANES)(SPREAD_LANE, how == ALONE ? 0 : step)};
}

OPS_INLINE void OF(store)(const ops_pool_line *line, int64_t at, OF(values) pooled, OF(masks) taps,
                          ops_pool_kind kind, spacing how)
{
    int lanes = how == ALONE ? 1 : LANES;
    int64_t step = line->out_step;
    T *out = (T *)line->out + at * step;
    for (int lane = 0; kind == OPS_POOL_AVERAGE && lane < lanes; lane++)
        pooled[lane] = DIVIDE(pooled[lane]);
    if (step == 1 && how != ALONE)
        *(OF(values) *)out = pooled;
    else
        for (int lane = 0; lane < lanes; lane++)
            out[lane * step] = pooled[lane];
    int64_t first = line->first_index, index_step = line->index_step;
    for (int lane = 0; kind == OPS_POOL_MAX_INDICES && lane < lanes; lane++)
        line->indices[(at + lane) * step] = first + (at + lane) * index_step + taps[lane];
}

/* Pools `vectors` adjacent vectors of windows, from window `at` on. */
OPS_INLINE void OF(pool_block)(const ops_pool_line *line, int64_t at, ops_pool_kind kind,
                               spacing how, int vectors)
{
    int64_t step = how == ADJACENT ? 1 : how == ALTERNATE ? 2 : line->in_step;
    const T *in = (const T *)line->in + at * step;
    OF(values) pooled[UNROLL];
    OF(masks) winners[UNROLL];
    for (int k = 0; k < vectors; k++) {
        pooled[k] = (OF(values)){} + (kind == OPS_POOL_AVERAGE ? 0 : (T)LOWEST);
        winners[k] = (OF(masks)){};
    }
    for (int64_t z = 0; z < line->taps[0]; z++) {
        for (int64_t y = 0; y < line->taps[1]; y++) {
            const T *row = in + z * line->tap_steps[0] + y * line->tap_steps[1];
            int64_t row_index = z * line->tap_index_steps[0] + y * line->tap_index_steps[1];
            for (int64_t x = 0; x < line->taps[2]; x++) {
                INDEX index = (INDEX)(row_index + x * line->tap_index_steps[2]);
                for (int k = 0; k < vectors; k++) {
                    OF(values)
                    tap = OF(load)(row + x * line->tap_steps[2] + k * LANES * step, step, how);
                    if (kind == OPS_POOL_AVERAGE) {
                        pooled[k] = (OF(values))((OF(sums))pooled[k] + (OF(sums))tap);
                        continue;
                    }
                    OF(masks) wins = (OF(masks))WINS(tap, pooled[k]);
                    pooled[k] = (OF(values))CHOOSE(wins, (OF(masks))tap, (OF(masks))pooled[k]);
                    winners[k] = CHOOSE(wins, index, winners[k]);
                }
            }
        }
    }
    for (int k = 0; k < vectors; k++)
        OF(store)(line, at + k * LANES, pooled[k], winners[k], kind, how);
}

/* The last block overlaps the one before it. */
OPS_INLINE void OF(pool_blocks)(const ops_pool_line *line, ops_pool_kind kind, spacing how,
                                int vectors)
{
    int64_t block = how == ALONE ? 1 : vectors * LANES, count = line->count;
    for (int64_t at = 0; at < count; at += block)
        OF(pool_block)(line, ops_min(at, count - block), kind, how, vectors);
}

OPS_INLINE void OF(pool)(const ops_pool_line *line, ops_pool_kind kind)
{
    bool unrolls = kind != OPS_POOL_MAX_INDICES && line->count >= UNROLL * LANES;
    if (line->count < LANES)
        OF(pool_blocks)(line, kind, ALONE, 1);
    else if (line->in_step == 1 && unrolls)
        OF(pool_blocks)(line, kind, ADJACENT, UNROLL);
    else if (line->in_step == 1)
        OF(pool_blocks)(line, kind, ADJACENT, 1);
    else if (line->in_step == 2)
        OF(pool_blocks)(line, kind, ALTERNATE, 1);
    else
        OF(pool_blocks)(line, kind, SPREAD, 1);
}

static void OF(max)(const ops_pool_line *line)
{
    OF(pool)(line, OPS_POOL_MAX);
}

static void OF(max_indices)(const ops_pool_line *line)
{
    OF(pool)(line, OPS_POOL_MAX_INDICES);
}

[[maybe_unused]] static void OF(average)(const ops_pool_line *line)
{
    OF(pool)(line, OPS_POOL_AVERAGE);
}

#undef T
#undef LANES
#undef INDEX
#undef UNSIGNED
#undef SUM
#undef LOWEST
#undef WINS
#undef DIVIDE
