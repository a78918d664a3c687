#include "api/number/layout.h"

#include <stdio.h>

#include "api/number/words.h"

api_float_layout api_float_layouts[API_HIGHEST_POINT - API_LOWEST_POINT + 1];

static api_float_layout make_layout(int point)
{
    bool is_fixed = point >= API_LOWEST_FIXED_POINT && point <= API_HIGHEST_WORD_POINT;
    char suffix[16] = ",";
    int suffix_length = is_fixed ? 1 : sprintf(suffix, "e%d,", point - 1);
    int whole = !is_fixed ? 1 : point > 0 ? point : 0;
    int padding = whole ? 0 : 1 - point;
    api_float_layout layout = {
        .suffix = api_load_word(suffix),
        .whole_mask = whole ? UINT64_MAX : 0,
        .rest_shift = (uint8_t)(8 * whole),
        .rest_at = (uint8_t)(whole + padding + 1),
        .last_at = (uint8_t)(padding + 9),
        .point_at = (uint8_t)(whole ? whole : 1),
        .suffix_length = (uint8_t)suffix_length,
    };
    for (int count = 1; count <= 9; count++) {
        int length = count > whole ? padding + count + 1 : is_fixed ? whole + 2 : 1;
        layout.lengths[9 - count] = (uint8_t)(length + suffix_length);
    }
    return layout;
}

__attribute__((constructor)) static void make_layouts(void)
{
    for (int point = API_LOWEST_POINT; point <= API_HIGHEST_POINT; point++)
        api_float_layouts[point - API_LOWEST_POINT] = make_layout(point);
}
