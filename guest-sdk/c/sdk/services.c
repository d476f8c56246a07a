// The host's services, over its two imports. The linker drops what a handler does not use.

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "skillhost.h"

#ifndef SKILLHOST_FAKE

__attribute__((import_module("skillhost"), import_name("send"))) size_t skill_host_send(
    const char *json, size_t json_size, const void *body, size_t body_size);
__attribute__((import_module("skillhost"), import_name("receive"))) void skill_host_receive(char *);

static _Noreturn void crash(const char *detail) {
    fprintf(stderr, "%s\n", detail);
    exit(1);
}

#endif

static void *reserve(void *memory, size_t size) {
    if (!(memory = realloc(memory, size))) abort();
    return memory;
}

// Adds to text that is in allocated memory, and frees what it adds.
static char *extend(char *text, size_t *length, char *more) {
    size_t added = strlen(more);
    text = reserve(text, *length + added + 1);
    memcpy(text + *length, more, added + 1);
    *length += added;
    free(more);
    return text;
}

static const char *quote_or_null(const char *text) { return text ? skill_quote(text) : "null"; }

static const skill_error *new_error(const char *kind, const char *message) {
    skill_error *error = reserve(NULL, sizeof *error);
    *error = (skill_error){kind, message};
    return error;
}

static const skill_error *not_json(const char *what) {
    return new_error("invalid_json", skill_format("%s is not JSON", what));
}

typedef struct {
    const skill_error *error;
    skill_json value;
    const char *body;
    size_t size;
} reply;

// Frees the request.
static reply exchange(char *request, const void *body, size_t body_size) {
    size_t size = skill_host_send(request, strlen(request), body, body_size);
    char *text = reserve(NULL, size + 1);
    skill_host_receive(text);
    free(request);
    text[size] = '\0';
    char *rest = strchr(text, '\n');
    *rest++ = '\0';
    skill_json head = {text}, error = skill_get(head, "error");
    if (!error.text) return (reply){NULL, skill_get(head, "ok"), rest, size - (size_t)(rest - text)};
    const char *kind = skill_string(skill_get(error, "kind"), "");
    return (reply){new_error(kind, skill_string(skill_get(error, "message"), "")), {NULL}, "", 0};
}

static reply ask(char *request) { return exchange(request, NULL, 0); }

void skill_check(const skill_error *error) {
    if (!error) return;
    if (!strcmp(error->kind, "skill_error")) skill_fail(error->message);
    crash(skill_format("%s: %s", error->kind, error->message));
}

skill_identity skill_caller(void) {
    skill_json context = ask(skill_format("{\"context\":{}}")).value;
    return (skill_identity){
        skill_string(skill_get(context, "call_id"), NULL),
        skill_string(skill_get(context, "trace_id"), NULL),
        skill_string(skill_get(context, "actor"), NULL),
        skill_string(skill_get(context, "user"), NULL),
        skill_string(skill_get(context, "conversation"), NULL),
    };
}

// For what a loop may do very often: this keeps no memory, and frees the request.
static void tell(char *request) {
    skill_host_send(request, strlen(request), NULL, 0);
    free(request);
}

void skill_log(skill_level level, const char *format, ...) {
    static const char *const LEVELS[] = {"debug", "info", "warn", "error"};
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *message = reserve(NULL, size);
    va_start(arguments, format);
    vsnprintf(message, size, format, arguments);
    va_end(arguments);
    char *quoted = skill_quote(message);
    tell(skill_format("{\"log\":{\"level\":\"%s\",\"message\":%s}}", LEVELS[level], quoted));
    free(message), free(quoted);
}

void skill_progress(double done, double total, const char *message) {
    char of[32] = "null", *quoted = message ? skill_quote(message) : NULL;
    if (total > 0 && isfinite(total)) snprintf(of, sizeof of, "%.17g", total);
    tell(skill_format("{\"progress\":{\"done\":%.17g,\"total\":%s,\"message\":%s}}", done, of,
                      quoted ? quoted : "null"));
    free(quoted);
}

static char *escape(const char *text) {
    static const char PLAIN[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-._~";
    char *escaped = reserve(NULL, 3 * strlen(text) + 1), *out = escaped;
    for (*out = '\0'; *text; text++) {
        out += sprintf(out, strchr(PLAIN, *text) ? "%c" : "%%%02X", (unsigned char)*text);
    }
    return escaped;
}

static const char *with_query(const char *url, const skill_pair *query) {
    for (; query && query->name; query++) {
        // A fragment is never sent, and would swallow the pair.
        size_t length = strcspn(url, "#");
        url = skill_format("%.*s%c%s=%s", (int)length, url, memchr(url, '?', length) ? '&' : '?',
                           escape(query->name), escape(query->value));
    }
    return url;
}

static const char *write_headers(const skill_pair *headers, bool is_json) {
    bool needs_type = is_json && !skill_header(headers, "content-type");
    const char *list = needs_type ? "[\"content-type\",\"application/json\"]" : "";
    for (; headers && headers->name; headers++) {
        list = skill_format("%s%s[%s,%s]", list, *list ? "," : "", skill_quote(headers->name),
                            quote_or_null(headers->value));
    }
    return list;
}

static const skill_pair *read_headers(skill_json list) {
    size_t count = 0;
    for (skill_json at = skill_first(list); at.text; at = skill_next(at)) count++;
    skill_pair *headers = reserve(NULL, (count + 1) * sizeof *headers), *out = headers;
    for (skill_json at = skill_first(list); at.text; at = skill_next(at)) {
        skill_json name = skill_first(at);
        *out++ = (skill_pair){skill_string(name, ""), skill_string(skill_next(name), "")};
    }
    *out = (skill_pair){NULL, NULL};
    return headers;
}

const char *skill_header(const skill_pair *headers, const char *name) {
    for (; headers && headers->name; headers++) {
        if (!strcasecmp(headers->name, name)) return headers->value;
    }
    return NULL;
}

static skill_json parse_body(const char *body, size_t size) {
    return skill_parse(memchr(body, '\0', size) ? NULL : body);
}

const skill_error *skill_http(skill_request request, skill_response *response) {
    *response = (skill_response){.body = ""};
    if (!request.url) return new_error("invalid_request", "the request has no url");
    if (request.json) {
        if (!skill_parse(request.json).text) return not_json("the request's json");
        request.body = request.json, request.size = strlen(request.json);
    }
    const char *method = request.method ? request.method : request.body ? "POST" : "GET";
    char *head = skill_format("{\"http\":{\"method\":%s,\"url\":%s,\"headers\":[%s]}}",
                              skill_quote(method), skill_quote(with_query(request.url, request.query)),
                              write_headers(request.headers, request.json));
    reply got = exchange(head, request.body, request.size);
    *response = (skill_response){(int)skill_int64(skill_get(got.value, "status"), 0),
                                 read_headers(skill_get(got.value, "headers")), got.body, got.size,
                                 parse_body(got.body, got.size)};
    return got.error;
}

static const char *name_of(skill_scope scope) { return scope == SKILL_USER_STATE ? "user" : "skill"; }

static reply ask_about(const char *operation, skill_scope scope, const char *key, const char *more) {
    const char *quoted = skill_quote(key);
    // U+FFFD in place of the odd bytes would make one key of several.
    if (strcmp(key, skill_string((skill_json){quoted}, ""))) {
        const char *message = skill_format("the key %s is not UTF-8", quoted);
        return (reply){.error = new_error("invalid_request", message)};
    }
    return ask(skill_format("{\"state.%s\":{\"scope\":\"%s\",\"key\":%s%s}}", operation,
                            name_of(scope), quoted, more));
}

// `stored` is the text as a JSON string, or null.
static const skill_error *read_state(skill_scope scope, const char *key, skill_json *stored,
                                     skill_json *value) {
    reply got = ask_about("get", scope, key, "");
    const char *text = skill_string(*stored = got.value, NULL);
    *value = skill_parse(text);
    return text && !value->text ? not_json("the stored value") : got.error;
}

const skill_error *skill_state_get(skill_scope scope, const char *key, skill_json *value) {
    skill_json stored;
    return read_state(scope, key, &stored, value);
}

const skill_error *skill_state_set(skill_scope scope, const char *key, const char *json) {
    if (!(json = skill_parse(json).text)) return not_json("the value");
    return ask_about("set", scope, key, skill_format(",\"value\":%s", skill_quote(json))).error;
}

const skill_error *skill_state_delete(skill_scope scope, const char *key) {
    return ask_about("delete", scope, key, "").error;
}

const skill_error *skill_state_keys(skill_scope scope, const char *prefix, skill_json *keys) {
    size_t length = 0;
    char *list = extend(NULL, &length, skill_format("["));
    reply page;
    skill_json last = {NULL};
    do {
        page = ask(skill_format("{\"state.keys\":{\"scope\":\"%s\",\"prefix\":%s,\"after\":%s}}",
                                name_of(scope), skill_quote(prefix), skill_dump(last)));
        for (skill_json key = skill_first(page.value); key.text; key = skill_next(last = key)) {
            list = extend(list, &length, skill_format("%s%s", last.text ? "," : "", skill_dump(key)));
        }
    } while (skill_first(page.value).text);
    *keys = (skill_json){page.error ? NULL : extend(list, &length, skill_format("]"))};
    return page.error;
}

const skill_error *skill_state_update(skill_scope scope, const char *key,
                                      const char *(*change)(skill_json old, void *data), void *data,
                                      skill_json *updated) {
    if (updated) *updated = (skill_json){NULL};
    for (;;) {
        skill_json stored, value;
        const skill_error *error = read_state(scope, key, &stored, &value);
        if (error) return error;
        if (!(value = skill_parse(change(value, data))).text) return not_json("the new value");
        char *both = skill_format(",\"old\":%s,\"new\":%s", skill_dump(stored), skill_quote(value.text));
        reply swapped = ask_about("swap", scope, key, both);
        if (swapped.error) return swapped.error;
        if (skill_bool(swapped.value, false)) {
            if (updated) *updated = value;
            return NULL;
        }
    }
}

const skill_error *skill_call(skill_call_request call, skill_json *result) {
    if (result) *result = (skill_json){NULL};
    const char *arguments = skill_parse(call.arguments ? call.arguments : "{}").text;
    const char *schema = skill_parse(call.expected_schema ? call.expected_schema : "null").text;
    if (!arguments || !schema) return not_json(arguments ? "expected_schema" : "arguments");
    reply got = ask(skill_format(
        "{\"call\":{\"name\":%s,\"arguments\":%s,\"reason\":%s,\"expected_schema\":%s,"
        "\"max_depth\":%s,\"idempotency_key\":%s}}",
        quote_or_null(call.name), arguments, quote_or_null(call.reason), schema,
        call.max_depth ? skill_format("%u", call.max_depth) : "null",
        quote_or_null(call.idempotency_key)));
    if (result) *result = got.value;
    return got.error;
}
