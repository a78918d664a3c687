#include "ops/core/isa.h"

#include <stdlib.h>
#include <strings.h>

#include "ops/opserve.h"

ops_isa ops_active_isa;

#if defined(__x86_64__)
static const char *const names[OPS_ISA_COUNT] = {"baseline", "avx2", "avx512"};

static ops_isa best_isa(void)
{
    __builtin_cpu_init();
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
        !__builtin_cpu_supports("bmi2"))
        return OPS_ISA_BASELINE;
    if (!__builtin_cpu_supports("avx512vl") || !__builtin_cpu_supports("avx512bw") ||
        !__builtin_cpu_supports("avx512dq"))
        return OPS_ISA_AVX2;
    return OPS_ISA_AVX512;
}
#else
static const char *const names[OPS_ISA_COUNT] = {"baseline"};

static ops_isa best_isa(void)
{
    return OPS_ISA_BASELINE;
}
#endif

/* OPS_ISA_COUNT if the variable names none. */
static ops_isa isa_cap(void)
{
    const char *name = getenv("OPSERVE_ISA");
    if (!name || !*name)
        return OPS_ISA_COUNT - 1;
    ops_isa isa = 0;
    while (isa < OPS_ISA_COUNT && strcasecmp(name, names[isa]) != 0)
        isa++;
    return isa;
}

bool ops_isa_cap_is_valid(void)
{
    return isa_cap() < OPS_ISA_COUNT;
}

[[gnu::constructor]] static void choose_isa(void)
{
    ops_isa best = best_isa(), cap = ops_isa_cap_is_valid() ? isa_cap() : OPS_ISA_BASELINE;
    ops_active_isa = best < cap ? best : cap;
}

const char *ops_isa_name(void)
{
    return names[ops_active_isa];
}
