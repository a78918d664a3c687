/* Turns loops.def into the table TABLE, for the type `element`, or for `real` if REAL_BITS is set.
 *
 * A form is the body of a loop, and its value is the loop's. A formula names the input elements
 * x, y and z, and the constants a, b and c. */
#pragma once

#include <string.h>
#ifdef __AVX2__
#include <immintrin.h>
#endif

#include "ops/core/loop_hints.h"
#include "ops/elementwise/loops.h"

#ifdef REAL_BITS
#include "ops/core/half.h"
#include "ops/elementwise/exponential.h"
#include "ops/elementwise/real_arithmetic.h"
#include "ops/elementwise/trigonometric.h"
typedef real element;
#define FOR_ELEMENT(on_floats, on_integers) on_floats
#else
#include "ops/elementwise/integer_arithmetic.h"
#define FOR_ELEMENT(on_floats, on_integers) on_integers
#endif

#define EACH(arity, statement)                                                                    \
    ({                                                                                            \
        const element *xs = in[0], *ys = in[arity > 1], *zs = in[arity - 1], *constants = params; \
        [[maybe_unused]] const element a = constants[0], b = constants[1], c = constants[2];      \
        OPS_FOR_EACH (i, count) {                                                                 \
            [[maybe_unused]] const element x = xs[i], y = ys[i], z = zs[i];                       \
            statement;                                                                            \
        }                                                                                         \
        true;                                                                                     \
    })

#define TEST_EACH(arity, formula) EACH(arity, ((uint8_t *)out)[i] = (formula))
#if defined(__AVX2__) && OPS_VECTOR_BYTES == 32
/* Packing wide lanes down to bytes takes longer than spreading their sign bits out. */
#define TEST(arity, formula)                                                                    \
    ({                                                                                          \
        int64_t done = 0;                                                                       \
        const element *lefts = in[0], *rights = in[arity - 1];                                  \
        for (; sizeof(element) == 8 && done + 4 <= count; done += 4) {                          \
            __m256i truths = {};                                                                \
            OPS_FOR_LANES (lane, 4) {                                                           \
                [[maybe_unused]] const element x = lefts[done + lane], y = rights[done + lane]; \
                truths[lane] = (formula) ? -1 : 0;                                              \
            }                                                                                   \
            uint32_t bytes = _mm256_movemask_pd((__m256d)truths) * 0x00204081 & 0x01010101;     \
            memcpy((char *)out + done, &bytes, sizeof bytes);                                   \
        }                                                                                       \
        in = (const void *[]){lefts + done, rights + done};                                     \
        out = (char *)out + done, count -= done;                                                \
        TEST_EACH(arity, formula);                                                              \
    })
#else
#define TEST TEST_EACH
#endif

#define MAP(arity, formula) EACH(arity, ((element *)out)[i] = (element)(formula))
#define MAP1(formula) MAP(1, formula)
#define MAP2(formula) MAP(2, formula)
#define MAP3(formula) MAP(3, formula)
#define TEST1(formula) TEST(1, formula)
#define TEST2(formula) TEST(2, formula)
#define ALWAYS(truth) (memset(out, truth, count), true)
#define UNCHANGED (memmove(out, in[0], count * sizeof(element)), true)
#define NONE false

/* MAP for long formulas without constants. */
#define FORMULA_AT(i, formula)                               \
    ({                                                       \
        [[maybe_unused]] const element x = xs[i], y = ys[i]; \
        formula;                                             \
    })
#define LONG(arity, formula)                                                   \
    ({                                                                         \
        const element *xs = in[0], *ys = in[arity - 1];                        \
        OPS_FILL_ABREAST(element, (element *)out, count, FORMULA_AT, formula); \
        true;                                                                  \
    })
#define LONG1(formula) LONG(1, formula)
#define LONG2(formula) LONG(2, formula)

#define ALL(arity, condition)                         \
    ({                                                \
        FOR_ELEMENT(real_bits, element) failures = 0; \
        EACH(arity, failures |= !(condition));        \
        !failures;                                    \
    })

/* An element gets the same formula whatever its neighbours are, so chunking changes no result. */
#define GUARDED(form, arity, condition, fast, general) \
    (ALL(arity, condition) ? form(arity, fast) : MAP(arity, (condition) ? (fast) : (general)))
#define ANGLE(fast, general) GUARDED(LONG, 1, is_moderate_angle(x), fast, general)
#define MODULAR(fast, general) GUARDED(MAP, 2, has_short_quotient(x, y), fast, general)
/* Where the condition holds, `fast` gives the same bits as `general`. */
#define SHORTCUT(condition, fast, general) (ALL(1, condition) ? LONG1(fast) : LONG1(general))
#define LOGARITHM(join) \
    SHORTCUT(is_positive_normal(x), join(split_ordinary_log(x, LOG_TERM_COUNT)), join(split_log(x)))
#define DIVISION(formula) (ALL(2, y != 0) && MAP2(formula))

#define LOOP(name, on_floats, on_integers)                                                       \
    static bool loop_##name([[maybe_unused]] void *out, [[maybe_unused]] const void *const *in,  \
                            [[maybe_unused]] int64_t count, [[maybe_unused]] const void *params) \
    {                                                                                            \
        return FOR_ELEMENT(on_floats, on_integers);                                              \
    }
#include "ops/elementwise/loops.def"
#undef LOOP

const ops_loop_table OPS_LOOPS(TABLE) = {{
#define LOOP(name, ...) loop_##name,
#include "ops/elementwise/loops.def"
#undef LOOP
}};
