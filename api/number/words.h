/* Eight characters at a time in a 64-bit word, the first of them lowest. */
#pragma once

#include <stdint.h>
#include <string.h>

#include "ops/core/isa.h"

#define API_EACH_BYTE(byte) (0x0101010101010101ULL * (byte))

OPS_INLINE uint64_t api_load_word(const char *at)
{
    uint64_t word;
    memcpy(&word, at, sizeof word);
    return word;
}

OPS_INLINE void api_store_word(char *at, uint64_t word)
{
    memcpy(at, &word, sizeof word);
}

OPS_INLINE bool api_is_digit(char c)
{
    return (unsigned)(c - '0') < 10;
}

OPS_INLINE bool api_is_space(char c)
{
    return c == ' ' || c == '\n' || c == '\r' || c == '\t';
}

/* For text that has some other character, and then padding, before its end. */
OPS_INLINE const char *api_skip_space(const char *at)
{
    while ((unsigned char)*at <= ' ' && api_is_space(*at)) {
        at++;
        while ((uint32_t)api_load_word(at) == (uint32_t)API_EACH_BYTE(' '))
            at += 4;
    }
    return at;
}

/* The top bit of the first byte that is no digit is the lowest one set. */
OPS_INLINE uint64_t api_non_digits(uint64_t word)
{
    uint64_t values = word ^ API_EACH_BYTE('0');
    return (values | (values + API_EACH_BYTE(0x76))) & API_EACH_BYTE(0x80);
}

/* Eight digits; a zero byte counts as '0'. */
OPS_INLINE uint64_t api_word_value(uint64_t word)
{
    uint64_t pairs = (word & API_EACH_BYTE(0x0F)) * (10 << 8 | 1) >> 8;
    uint64_t fours = (pairs & 0x00FF00FF00FF00FF) * (100 << 16 | 1) >> 16;
    return (fours & 0x0000FFFF0000FFFF) * (10000ULL << 32 | 1) >> 32;
}

/* The eight digits of a value below 10^8, each as a byte from 0 to 9. */
OPS_INLINE uint64_t api_word_digits(uint64_t value)
{
    /* Each step splits every field in two, by a multiplication that stands for a division. */
    uint64_t fours = value + (value * 109951163 >> 40) * ((1ULL << 32) - 10000);
    uint64_t pairs = fours + (fours * 10486 >> 20 & 0x7F0000007F) * ((1 << 16) - 100);
    return __builtin_bswap64(pairs + (pairs * 103 >> 10 & 0x000F000F000F000F) * ((1 << 8) - 10));
}
