/* Strict JSON, and the ways in which people save it. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "api/json/envelope.h"
#include "tests/api/requests.h"

#define GATHER "gather?dim=0"
#define INPUT "{'inputs': {'input': %s, 'index': [0]}}"

static ops_arena arena = {.memory = &ops_heap};

static cJSON *parse(const char *text, api_problem *problem)
{
    /* With nothing after the text, so that a sanitizer sees any read past it. */
    api_bytes exact = {memcpy(test_alloc(strlen(text)), text, strlen(text)), strlen(text)};
    return api_json_parse(&(api_json_source){exact}, &arena, problem);
}

TEST(the_same_request_saved_in_other_ways)
{
    static const char *const bodies[] = {
        "\xEF\xBB\xBF{'inputs':{'input':[1.5,200],'index':[1,0]},'params':{'dim':0}}",
        "\r\n{\r\n\t'inputs' : {\r\n\t\t'input' : [\r\n1.5 ,\r\n200\r\n] ,'index':[ 1 , 0 "
        "]},\r'params':{'dim':0}}\n\n",
        "{'params':{'sparse_grad':null,'dim':-0},'out':null,'inputs':{'index':[1,0],'input':[1.5,"
        "200]}}",
        "{'inputs':{'input':[15E-1,2e+2],'index':[1.0,0e0]},'params':{'dim':0.0}}",
        "{'\\u0069nputs':{'input':[1.50000,200.0],'index':['1','0']},'params':{'dim':-1}}",
    };
    for (int i = 0; i < OPS_LENGTH(bodies); i++)
        ck_assert_str_eq(
            test_post("gather", bodies[i]).body.data,
            "{\"op\":\"gather\",\"backend\":\"cpu\",\"outputs\":{\"output\":{\"dtype\":"
            "\"float32\",\"shape\":[2],\"data\":[200.0,1.5]}}}");
}

TEST(what_is_not_json_is_refused_with_its_cause)
{
    EXPECT_CASES(
        GATHER, "%s", {"", "the body is empty", "invalid_json"},
        {"{'inputs': {},\n 'params': {},\n}", "line 3, column 1", "invalid_json"},
        {"{'inputs': {},}", "no comma after the last item", "invalid_json"},
        {"{inputs: {}}", "a key in double quotes", "invalid_json"},
        {"{} // note", "no comments", "invalid_json"},
        {"{}{}", "the end of the text", "invalid_json"}, {"\xFF\xFE{", "UTF-16", "invalid_json"},
        {"{\xE2\x80\x9Cinputs\xE2\x80\x9D: {}}", "straight quotes", "invalid_json"},
        {"{'caf\xE9': 1}", "expected UTF-8", "invalid_json"},
        {"{'a\\u0000b': 1}", "NUL", "invalid_json"},
        {"{'a\nb': 1}", "closing quote", "invalid_json"},
        {"```json\n{}\n```", "Markdown fence", "invalid_json"},
        {"@request.json", "--data-binary", "invalid_json"},
        {"{'inputs': {'input': [1, 2", "column 27: expected a comma or ], found the end",
         "invalid_json"},
        {"[]", "is an array", "invalid_request"},
        {"{'input': {}}", "did you mean 'inputs'?", "unknown_key", "/input"},
        {"{'inputs': [[1], [0]]}", "must be an object", "invalid_request", "/inputs"},
        {"{'inputs': {'a/b': 1, 'a/b': 2}}", "given twice", "repeated_key", "/inputs/a~1b"});
}

TEST(data_is_held_to_the_same_grammar)
{
    EXPECT_CASES(GATHER, INPUT, {"[1, 2,]", "no comma after the last item", "invalid_json"},
                 {"{'shape': [2], 'data': [1,, 2]}", "expected a value", "invalid_json"},
                 {"[1 2]", "column 25", "invalid_json"},
                 {"[[1] [2]]", "a comma or ]", "invalid_json"},
                 {"[1, 2", "`: [0]}}`", "invalid_json"}, {"[01]", "leading zero", "invalid_json"},
                 {"[1.]", "digits after any point", "invalid_json"},
                 {"[.5]", "numbers are written", "invalid_json"},
                 {"[+1]", "numbers are written", "invalid_json"}, {"[1.5f]", "`f]", "invalid_json"},
                 {"[truer]", "`r]", "invalid_json"}, {"[True]", "json.dumps", "invalid_json"},
                 {"[nan]", "write NaN", "invalid_json"}, {"[1,\f2]", "0x0C", "invalid_json"},
                 {"[1;2]", "`;2]", "invalid_json"});
}

TEST(limits)
{
    char deep[2 * API_MAX_JSON_DEPTH + 3] = "";
    api_problem problem;
    memset(memset(deep, '[', API_MAX_JSON_DEPTH + 1) + API_MAX_JSON_DEPTH + 1, ']',
           API_MAX_JSON_DEPTH + 1);
    ck_assert_ptr_null(parse(deep, &problem));
    deep[strlen(deep) - 1] = '\0';
    ck_assert_ptr_nonnull(parse(deep + 1, &problem));

    EXPECT_CASES(GATHER, "%s",
                 {test_repeat("{'params': {'dim': [", "0", API_MAX_ENVELOPE / 8, "]}}"),
                  "2097152 bytes", "body_too_large", "/params"},
                 {test_repeat("{'inputs': {", "'x%d': 0", 4097, "}}"), "4097 inputs",
                  "body_too_large", "/inputs"},
                 {test_repeat("{", "'%d': 0", 100000, ", '7': 0}"), "'7' is given twice",
                  "repeated_key", "/7"});
}

TEST(numbers_keep_their_value_through_a_tree)
{
    api_problem problem;
    const cJSON *list =
        parse("[-9223372036854775808, 9007199254740993, 0.30000000000000004, -Infinity]", &problem);
    int64_t integer;
    double real;
    ck_assert(api_json_int64(list->child, &integer) && integer == INT64_MIN);
    ck_assert(api_json_int64(list->child->next, &integer) && integer == 9007199254740993);
    ck_assert(!api_json_int64(cJSON_GetArrayItem(list, 2), &integer));
    ck_assert(api_json_double(cJSON_GetArrayItem(list, 2), &real) && real == 0.1 + 0.2);
    ck_assert(api_json_double(cJSON_GetArrayItem(list, 3), &real) && real == -INFINITY);
    ck_assert_str_eq(api_json_print(list, &arena).data,
                     "[-9223372036854775808,9007199254740993,0.30000000000000004,\"-Infinity\"]");

    api_json_use_arena(&arena);
    cJSON *built = cJSON_CreateObject();
    api_json_add_int64(built, "i", INT64_MAX);
    api_json_add_double(built, "d", NAN);
    api_json_add_shape(built, "s", test_tensor(OPS_INT8, SHAPE(2, 3), VALUES(0)), 1);
    api_json_add_text(built, "t", "\xC3\xA9\xC3");
    ck_assert_str_eq(
        api_json_print(built, &arena).data,
        "{\"i\":9223372036854775807,\"d\":\"NaN\",\"s\":[null,3],\"t\":\"\xC3\xA9?\"}");
    api_json_use_arena(nullptr);
}

TEST(strings)
{
    api_problem problem;
    ck_assert_str_eq(
        parse("\"\\ud83d\\ude00\\u00e9\\u20AC\\n\\/\\\"\xC3\xA9\"", &problem)->valuestring,
        "\xF0\x9F\x98\x80\xC3\xA9\xE2\x82\xAC\n/\"\xC3\xA9");
    static const char *const bad[] = {
        "\"\\ud83d\"",
        "\"\\ude00\\ud83d\"",
        "\"\\uZZZZ\"",
        "\"\\x41\"",
        "\"\\",
        "\"\\u12",
        "\"abc",
        "\"\xC0\xAF\"",
        "\"\xED\xA0\x80\"",
        "\"\xF4\x90\x80\x80\"",
        "\"\xE2\x82",
        "-",
        "tru",
        "1e",
    };
    for (int i = 0; i < OPS_LENGTH(bad); i++)
        EXPECT(!parse(bad[i], &problem) && problem.kind == API_INVALID_JSON, "%d is taken", i);

    char quoted[64];
    size_t length = api_json_quote(quoted, "\"\\\n\x01\xC3\xA9\xFF");
    ck_assert_str_eq(quoted, "\"\\\"\\\\\\n\\u0001\xC3\xA9\\ufffd\"");
    ck_assert_uint_eq(length, strlen(quoted));
}
