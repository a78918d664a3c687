/* Files built into the program. mk/formats.mk makes each object depend on the files it embeds. */
#pragma once

#include "api/exchange.h"

/* Defines `api_bytes name(void)` for the file at `path`, from the repository's root. */
#define API_EMBED(name, path)                                                              \
    __asm__(".pushsection .rodata\n" #name "_begin: .incbin \"" path "\"\n" #name          \
            "_end: .popsection");                                                          \
    __attribute__((visibility("hidden"))) extern const char name##_begin[], name##_end[];  \
    static api_bytes name(void)                                                            \
    {                                                                                      \
        return (api_bytes){name##_begin, (uintptr_t)name##_end - (uintptr_t)name##_begin}; \
    }
