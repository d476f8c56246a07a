// The C SDK and its fake, compiled natively with handler.c.

#include <assert.h>
#include <string.h>

#include "skillhost_fake.h"

#define SAME(a, b) assert(!strcmp(a, b))

// The result of one of the handler's ops, or its error.
static const char *outcome(const char *op, const char *text) {
    skill_json result;
    skill_fake.tool = "guest";
    const char *arguments = skill_format("{\"op\": \"%s\", \"text\": %s}", op, skill_quote(text));
    const skill_error *error = skill_fake_run(arguments, &result);
    return error ? skill_format("%s: %s", error->kind, error->message) : skill_dump(result);
}

static const skill_error *answer(skill_request request, skill_response *response) {
    static const skill_error DOWN = {"unreachable", "down"};
    static const skill_pair HEADERS[] = {{"x-tell", "told"}, {NULL, NULL}};
    if (strstr(request.url, "down")) return &DOWN;
    if (request.json) {
        SAME(request.url, "https://a.test/?x=1&q=%C3%A9%20%26");
        SAME(skill_header(request.headers, "Content-Type"), "application/json");
    }
    SAME(request.method, "POST");
    *response = (skill_response){201, HEADERS, request.body, request.size, {NULL}};
    return NULL;
}

static void requests_reach_the_mock(void) {
    skill_fake.http = answer;
    SAME(outcome("http", "https://a.test/?x=1#top"), "[201, \"told\", {\"a\": 1}]");
    SAME(outcome("bytes", "https://a.test/"), "[0,255,10,128]");
    SAME(outcome("http", "https://down.test/"), "{\"caught\": \"unreachable\"}");
    SAME(outcome("bytes", "https://down.test/"), "crashed: unreachable: down");
}

static const skill_error *calculate(const char *name, skill_json arguments, const char **result) {
    static const skill_error BY_ZERO = {"skill_error", "Not by zero."};
    SAME(name, "calculator");
    *result = "{\"value\":\n2}";
    return strchr(skill_string(skill_get(arguments, "expression"), ""), '/') ? &BY_ZERO : NULL;
}

static void calls_reports_and_failures_are_seen(void) {
    skill_fake.call = calculate;
    SAME(outcome("call", "1 + 1"), "{\"value\": 2}");
    SAME(outcome("call", "1 / 0"), "skill_error: Not by zero.");
    SAME(outcome("fail", "No."), "skill_error: No.");
    SAME(outcome("report", "halfway"), "[\"fake-call\", \"fake-trace\"]");
    SAME(skill_fake.log, "warn: halfway\n");
    assert(skill_fake.done == 1 && skill_fake.total == 2);
}

static const char *add_while_another_writes(skill_json old, void *key) {
    skill_check(skill_state_set(SKILL_STATE, key, "10"));
    return skill_format("%d", (int)skill_int64(old, 0) + 1);
}

static void state_outlives_a_call_and_is_kept_apart_by_user(void) {
    skill_check(skill_state_set(SKILL_STATE, "a/z", "1"));
    skill_check(skill_state_set(SKILL_STATE, "a/old", "1"));
    SAME(outcome("state", ""), "[{\"n\": 1}, null, [\"a/new\",\"a/z\"]]");
    SAME(outcome("user_state", ""), "{\"caught\": \"no_user\"}");
    skill_fake.user = "ada";
    SAME(outcome("user_state", ""), "1");
    SAME(outcome("user_state", ""), "2");
    skill_fake.user = "bob";
    SAME(outcome("user_state", ""), "1");

    skill_json value;
    skill_check(skill_state_update(SKILL_STATE, "n", add_while_another_writes, "n", &value));
    SAME(skill_dump(value), "11");
    SAME(skill_state_set(SKILL_STATE, "n", "1, 2")->kind, "invalid_json");
    SAME(skill_state_set(SKILL_STATE, "\xff", "1")->kind, "invalid_request");
    skill_fake_reset();
    assert(!skill_state_get(SKILL_STATE, "n", &value) && !value.text);
}

static void only_json_is_parsed(void) {
    const char *sound[] = {"0", " -1.5e+3\r\n", "\xEF\xBB\xBF{}", "[ ]", "[1 , {\"a\" : [null]}]",
                           "\"退\\u00e9\\n\""};
    const char *faulty[] = {"", " ", "<html>", "01", "1.", "-", "1e", "[1,]", "[1", "[1}", "{\"a\"}",
                            "{\"a\":}", "{1:2}", "{\"a\":1,}", "\"a", "\"\\", "\"\\u12", "\"\\x\"",
                            "\"\n\"", "\"\xff\"", "nul", "1 2"};
    for (size_t i = 0; i < sizeof sound / sizeof *sound; i++) assert(skill_parse(sound[i]).text);
    for (size_t i = 0; i < sizeof faulty / sizeof *faulty; i++) assert(!skill_parse(faulty[i]).text);
    static char deep[1 << 20];
    assert(!skill_parse(memset(deep, '[', sizeof deep - 1)).text);

    SAME(skill_string(skill_parse("\"\\ud83d\\ude00 \\ude00 \\ud83d\""), ""), "😀 \uFFFD \uFFFD");
    SAME(skill_quote("😀\xF0\x9F\x98 \xED\xA0\x80"), "\"😀\\ufffd \\ufffd\\ufffd\\ufffd\"");
}

static void integers_are_exact_or_refused(void) {
    assert(skill_int64(skill_parse("-9223372036854775808"), 7) == INT64_MIN);
    assert(skill_int64(skill_parse("9223372036854775807"), 7) == INT64_MAX);
    assert(skill_int64(skill_parse("-2.0e3"), 7) == -2000);
    assert(skill_uint64(skill_parse("18446744073709551615"), 7) == UINT64_MAX);
    const char *unfit[] = {"9223372036854775808", "-9223372036854775809", "1.5", "1e18", "\"1\""};
    for (size_t i = 0; i < sizeof unfit / sizeof *unfit; i++) {
        assert(skill_int64(skill_parse(unfit[i]), 7) == 7);
    }
    assert(skill_uint64(skill_parse("18446744073709551616"), 7) == 7);
    assert(skill_uint64(skill_parse("-1"), 7) == 7);
}

int main(void) {
    requests_reach_the_mock();
    calls_reports_and_failures_are_seen();
    state_outlives_a_call_and_is_kept_apart_by_user();
    only_json_is_parsed();
    integers_are_exact_or_refused();
}
