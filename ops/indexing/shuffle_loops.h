/* Picking within rows of a few bytes, such as the channels of a pixel, several rows at a time. */
#pragma once

#include "ops/core/isa.h"
#include "ops/core/tensor.h"

enum { OPS_LONGEST_SHUFFLED = 16 };

/* Rows are adjacent. Byte i of a result's row is byte `sources[i]` of the source's. */
typedef struct {
    int64_t to_bytes, from_bytes;
    uint8_t sources[OPS_LONGEST_SHUFFLED];
} ops_shuffle;

typedef struct {
    void (*rows)(char *to, const char *from, int64_t count, const ops_shuffle *shuffle);
} ops_shuffle_table;

OPS_DECLARE_LOOPS(ops_shuffle_table, ops_shuffle_loops);
