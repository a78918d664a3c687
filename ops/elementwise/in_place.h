#pragma once

/* Goes before a loop whose output may be exactly its input, so that it vectorises either way. */
#ifdef __clang__
#pragma clang diagnostic ignored "-Wpass-failed"
#define OPS_INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define OPS_INDEPENDENT _Pragma("GCC ivdep")
#endif
