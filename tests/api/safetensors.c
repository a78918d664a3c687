#include "api/safetensors/safetensors.h"

#include <stdio.h>
#include <string.h>

#include "tests/support/tensors.h"

enum { MOST_TENSORS = 6 };

static api_safetensors random_file(void)
{
    static api_metadata metadata[] = {{"a \"key\"", {"line\n\\ \xC3\xA9!", 9}}, {"", {"", 0}}};
    api_safetensors file = {
        .tensors = test_alloc(MOST_TENSORS * sizeof *file.tensors),
        .tensor_count = (int)test_between(0, MOST_TENSORS),
        .metadata = metadata,
        .metadata_count = (int)test_between(0, 2),
    };
    for (int i = 0; i < file.tensor_count; i++) {
        char *name = test_alloc(16);
        snprintf(name, 16, "\t\x01%d", i);
        ops_ints shape = test_random_shape((int)test_between(0, 4), 40);
        file.tensors[i] =
            (api_named_tensor){name, *test_random_tensor(test_random_dtype(OPS_ALL_DTYPES), shape)};
    }
    return file;
}

/* The file's bytes, `shift` bytes into memory that ends where they do. */
static api_bytes written(const api_safetensors *file, size_t shift, ops_arena *arena)
{
    const api_bytes *pieces = api_write_safetensors(file, arena);
    size_t size = 0;
    for (int i = 0; i <= file->tensor_count; i++)
        size += pieces[i].size;
    char *start = (char *)test_alloc(shift + size) + shift, *to = start;
    for (int i = 0; i <= file->tensor_count; i++)
        to = mempcpy(to, pieces[i].data, pieces[i].size);
    return (api_bytes){start, size};
}

static bool lies_in(const ops_tensor *tensor, api_bytes bytes)
{
    uintptr_t offset = (uintptr_t)tensor->data - (uintptr_t)bytes.data;
    return offset <= bytes.size && ops_byte_count(tensor) <= bytes.size - offset;
}

TEST(a_file_reads_back_and_aligned_data_stays_in_place)
{
    for (int round = 0; round < 400; round++) {
        ops_arena arena = {.memory = &ops_heap};
        api_safetensors file = random_file(), read;
        size_t shift = (size_t)round % 8;
        api_bytes bytes = written(&file, shift, &arena);
        api_problem problem;
        EXPECT(api_read_safetensors(&read, bytes, &arena, &problem), "%s", problem.detail);
        ck_assert_int_eq(read.tensor_count, file.tensor_count);
        for (int i = 0; i < file.tensor_count; i++) {
            const ops_tensor *tensor = &read.tensors[i].tensor;
            size_t width = ops_dtype_size(tensor->dtype);
            ck_assert_str_eq(read.tensors[i].name, file.tensors[i].name);
            ck_assert_uint_eq((uintptr_t)tensor->data % width, 0);
            ck_assert_int_eq(lies_in(tensor, bytes), shift % width == 0);
            expect_same(tensor, &file.tensors[i].tensor);
        }
        const char *value = api_find_metadata(&read, "a \"key\"").data;
        ck_assert_pstr_eq(value, file.metadata_count ? "line\n\\ \xC3\xA9" : nullptr);
        ops_arena_clear(&arena);
    }
}

TEST(every_cut_is_refused_and_no_changed_byte_leads_outside_the_file)
{
    for (int round = 0; round < 8; round++) {
        ops_arena arena = {.memory = &ops_heap};
        api_safetensors file = random_file(), read;
        api_bytes bytes = written(&file, 0, &arena);
        char *text = (char *)bytes.data;
        api_problem problem;
        for (size_t at = 0; at < bytes.size; at++) {
            EXPECT(!api_read_safetensors(&read, (api_bytes){text, at}, &arena, &problem) &&
                       problem.kind == API_INVALID_BODY,
                   "cut at %zu", at);
            char kept = text[at];
            text[at] = "019-.,\"[]{}"[test_between(0, 11)];
            bool is_read = api_read_safetensors(&read, bytes, &arena, &problem);
            size_t claimed = 0;
            for (int i = 0; is_read && i < read.tensor_count; i++)
                claimed += ops_byte_count(&read.tensors[i].tensor);
            EXPECT(claimed < bytes.size, "changed at %zu", at);
            text[at] = kept;
            ops_arena_clear(&arena);
        }
    }
}
