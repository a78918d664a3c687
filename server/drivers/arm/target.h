/* What each backend can compute. */
#pragma once

#include "server/drivers/arm/tosa/tosa.h"
#include "server/drivers/common/driver.h"

/* The longest axis that an Ethos-U works on in one piece. */
enum { ARM_MAX_AXIS = 1 << 16 };

typedef struct {
    const char *title;    /* as reasons name it */
    ops_dtype_set values; /* the dtypes that its ops may give */
    ops_dtype_set pooled; /* those for which its MAX_POOL2D gives the CPU's bits */
    /* Optional: the limits of its own on one operator. */
    bool (*check)(const tosa_value *value, driver_error *error);
} arm_target;

extern const arm_target arm_tosa_fp, arm_tosa_int, arm_ethos_u55, arm_ethos_u85, arm_vgf;

/* The dtype that positions are worked out in. The FP profile cannot so much as reshape an int32. */
ops_dtype arm_counting_dtype(const arm_target *target);

/* Whether the target can run `program`, which gives values of `dtype`. */
bool arm_check(const arm_target *target, const tosa_program *program, ops_dtype dtype,
               driver_error *error);
