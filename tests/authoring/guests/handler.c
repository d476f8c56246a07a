#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "skillhost.h"

static const char *quote(const char *text) { return text ? skill_quote(text) : "null"; }

static const char *caught(const skill_error *error) {
    return skill_format("{\"caught\": %s}", skill_quote(error->kind));
}

static const char *increment(skill_json old, void *unused) {
    (void)unused;
    return skill_format("%" PRId64, skill_int64(old, 0) + 1);
}

// By way of C's own integers.
static const char *exactly(skill_json n) {
    if (skill_int64(n, 0) < 0) return skill_format("%" PRId64, skill_int64(n, 0));
    return skill_format("%" PRIu64, skill_uint64(n, 0));
}

static const char *use_http(const char *op, const char *url) {
    skill_response reply;
    if (!strcmp(op, "bytes")) {
        skill_check(skill_http((skill_request){.url = url, .body = "\0\xff\n\x80", .size = 4}, &reply));
        const char *list = "";
        for (size_t i = 0; i < reply.size; i++) {
            list = skill_format("%s%s%d", list, i ? "," : "", (unsigned char)reply.body[i]);
        }
        return skill_format("[%s]", list);
    }
    skill_request request = {
        .url = url,
        .query = (skill_pair[]){{"q", "é &"}, {NULL, NULL}},
        .headers = (skill_pair[]){{"X-Ask", "1"}, {NULL, NULL}},
        .json = "{\"a\": 1}",
    };
    const skill_error *error = skill_http(request, &reply);
    if (error) return caught(error);
    return skill_format("[%d, %s, %s]", reply.status, quote(skill_header(reply.headers, "X-TELL")),
                        skill_dump(reply.json));
}

static const char *use_state(void) {
    skill_json added, removed, keys;
    skill_check(skill_state_set(SKILL_STATE, "a/new", "{\"n\": 1}"));
    skill_check(skill_state_delete(SKILL_STATE, "a/old"));
    skill_check(skill_state_update(SKILL_STATE, "count", increment, NULL, NULL));
    skill_check(skill_state_get(SKILL_STATE, "a/new", &added));
    skill_check(skill_state_get(SKILL_STATE, "a/old", &removed));
    skill_check(skill_state_keys(SKILL_STATE, "a/", &keys));
    return skill_format("[%s, %s, %s]", skill_dump(added), skill_dump(removed), skill_dump(keys));
}

static const char *relay(skill_json n, const char *url) {
    skill_response reply;
    skill_check(skill_state_set(SKILL_STATE, "n", exactly(n)));
    skill_check(skill_state_get(SKILL_STATE, "n", &n));
    const char *json = skill_format("{\"n\": %s}", exactly(n));
    skill_check(skill_http((skill_request){.url = url, .json = json}, &reply));
    skill_check(skill_call((skill_call_request){.name = "calculator", .arguments = reply.body}, &n));
    return skill_dump(n);
}

static const char *guest(skill_json params) {
    const char *op = skill_string(skill_get(params, "op"), "");
    const char *text = skill_string(skill_get(params, "text"), "");
    skill_json value;
    if (!strcmp(op, "echo")) {
        skill_json list = skill_get(skill_get(params, "nested"), "list");
        return skill_format("{\"text\": %s, \"number\": %g, \"flag\": %s}", skill_quote(text),
                            skill_number(skill_next(skill_first(list)), 0),
                            skill_bool(skill_get(params, "flag"), false) ? "true" : "false");
    }
    if (!strcmp(op, "cut")) return skill_quote(skill_format("%.3s", text));
    if (!strcmp(op, "fail")) skill_fail(text);
    if (!strcmp(op, "spin")) {
        for (volatile unsigned turns = 0;; turns++) {
        }
    }
    if (!strcmp(op, "allocate")) return skill_format("%zu", strlen(skill_format("%*s", 20 << 20, "")));
    if (!strcmp(op, "env")) return getenv(text) ? skill_quote(getenv(text)) : NULL;
    if (!strcmp(op, "read")) {
        char line[100];
        return skill_quote(fgets(line, sizeof line, fopen(text, "r")));
    }
    if (!strcmp(op, "random")) return skill_format("[%u, %u]", arc4random(), arc4random());
    if (!strcmp(op, "now")) return skill_format("%lld", (long long)time(NULL));
    skill_identity caller = skill_caller();
    if (!strcmp(op, "context")) {
        return skill_format("[%s, %s, %s]", quote(caller.actor), quote(caller.user),
                            quote(caller.conversation));
    }
    if (!strcmp(op, "report")) {
        skill_log(SKILL_WARN, "%s", text);
        skill_progress(1, 2, text);
        return skill_format("[%s, %s]", quote(caller.call_id), quote(caller.trace_id));
    }
    if (!strcmp(op, "http") || !strcmp(op, "bytes")) return use_http(op, text);
    if (!strcmp(op, "state")) return use_state();
    if (!strcmp(op, "user_state")) {
        const skill_error *error = skill_state_update(SKILL_USER_STATE, "n", increment, NULL, &value);
        return error ? caught(error) : skill_dump(value);
    }
    if (!strcmp(op, "call")) {
        skill_call_request call = {
            .name = "calculator",
            .arguments = skill_format("{\"expression\": %s}", skill_quote(text)),
            .reason = "to test",
            .expected_schema = "{\"required\": [\"value\"]}",
            .max_depth = 1,
            .idempotency_key = text,
        };
        skill_check(skill_call(call, &value));
        return skill_dump(value);
    }
    if (!strcmp(op, "same")) return exactly(skill_get(params, "n"));
    if (!strcmp(op, "relay")) return relay(skill_get(params, "n"), text);
    fprintf(stderr, "%s\n", text);
    if (!strcmp(op, "print")) return NULL;
    abort();
}

const char *run(skill_json params) {
    if (!strcmp(skill_tool(), "guest")) return guest(params);
    if (!strcmp(skill_tool(), "draw")) {
        const char *text = skill_string(skill_get(params, "text"), "");
        return skill_format("[%s, %s, %s, %s]", skill_text(text),
                            skill_image("\x89PNG", 4, "image/png"),
                            skill_audio("\xff\xfb", 3, "audio/mpeg"),
                            skill_file(text, "\0\xff", 2, "application/zip"));
    }
    if (!strcmp(skill_tool(), "negate")) {
        return skill_format("%g", -skill_number(skill_get(params, "n"), 0));
    }
    fprintf(stderr, "%s\n", skill_tool());
    abort();
}
