/* One vector loop, compiled for each instruction set.
 *
 * A file named *_loops.c is compiled once per set. It defines a table of function pointers as
 * `const T OPS_LOOPS(name) = {...}`; its header says `OPS_DECLARE_LOOPS(T, name)`; and an op
 * reaches the table for this CPU through `OPS_PICK_LOOPS(name)`. `OPS_PICK_LOOPS_FOR` leaves
 * AVX-512 out unless the rows are long enough to fill its vectors. */
#pragma once

#if defined(__x86_64__)
typedef enum { OPS_ISA_BASELINE, OPS_ISA_AVX2, OPS_ISA_AVX512, OPS_ISA_COUNT } ops_isa;
#define OPS_DECLARE_LOOPS(type, name) extern const type name##_baseline, name##_avx2, name##_avx512
#define OPS_PICK_LOOPS_FOR(name, is_long)                           \
    (ops_active_isa == OPS_ISA_AVX512 && (is_long) ? &name##_avx512 \
     : ops_active_isa >= OPS_ISA_AVX2              ? &name##_avx2   \
                                                   : &name##_baseline)
#else
typedef enum { OPS_ISA_BASELINE, OPS_ISA_COUNT } ops_isa; /* NEON is aarch64's baseline */
#define OPS_DECLARE_LOOPS(type, name) extern const type name##_baseline
#define OPS_PICK_LOOPS_FOR(name, is_long) ((void)(is_long), &name##_baseline)
#endif
#define OPS_PICK_LOOPS(name) OPS_PICK_LOOPS_FOR(name, true)

/* Chosen at start-up. Tests may lower it between calls. */
extern ops_isa ops_active_isa;

/* False if OPSERVE_ISA names no instruction set; the baseline is then in use. */
bool ops_isa_cap_is_valid(void);

/* The build sets these two for each compilation of a loops file. */
#ifndef OPS_ISA
#define OPS_ISA baseline
#define OPS_VECTOR_BYTES 16
#endif

#define OPS_JOIN_(a, b) a##_##b
#define OPS_JOIN(a, b) OPS_JOIN_(a, b)
#define OPS_LOOPS(name) OPS_JOIN(name, OPS_ISA)

/* A register of `type`, which may be loaded from and stored to any address. */
#define OPS_VECTOR(type) type __attribute__((vector_size(OPS_VECTOR_BYTES), aligned(1), may_alias))
#define OPS_LANES(type) ((int)(OPS_VECTOR_BYTES / sizeof(type)))

#define OPS_INLINE [[gnu::always_inline]] static inline
