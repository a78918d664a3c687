/* Reading a lifted array into memory. */
#pragma once

#include "api/json/lifted.h"

typedef enum {
    API_DATA_READ,
    API_DATA_LATE,      /* the deadline passed */
    API_DATA_NOT_ARRAY, /* the next three: unlike the first array of its depth */
    API_DATA_TOO_FEW,
    API_DATA_TOO_MANY,
    API_DATA_NOT_NUMBER,
    API_DATA_DOES_NOT_FIT,
    API_DATA_OF_WIDER_KIND, /* when inferring: a number for bool, a float for int64 */
    API_DATA_ROUNDS,        /* when inferring: an integer that the float dtype cannot hold */
} api_data_outcome;

typedef struct {
    const api_lifted *array;
    ops_dtype dtype;
    bool is_inferred;
    int64_t deadline;
    void *values; /* room for the array's `count` */

    /* Where reading stopped: the text, and the indices of the array or element at fault. */
    const char *at;
    int depth;
    int64_t path[OPS_MAX_RANK];
} api_data_job;

/* Checks the syntax and the nesting as it goes, but may blame the wrong one: on a failure, call
 * api_check_lifted_syntax before trusting the outcome. */
api_data_outcome api_read_data(api_data_job *job);

/* Explains an outcome, for a tensor called `name` whose data lies at `pointer`. `is_bare`: the
 * array is only a wrapping, round one element. Returns false. */
[[gnu::cold]] bool api_fail_data(const api_data_job *job, api_data_outcome outcome,
                                 const char *name, const char *pointer, bool is_bare,
                                 api_problem *problem);
