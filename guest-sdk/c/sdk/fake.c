// The real SDK, with the host's side of its two imports. See skillhost_fake.h.

#define SKILLHOST_FAKE

#include <setjmp.h>

#include "skillhost_fake.h"

static size_t skill_host_send(const char *json, size_t json_size, const void *body, size_t size);
static void skill_host_receive(char *buffer);
static _Noreturn void crash(const char *detail);

#include "services.c"
#include "skillhost.c"

typedef struct entry {
    // The user is empty for the skill's own keys. The value is a JSON string, or null.
    const char *user, *key, *value;
    struct entry *next;
} entry;

skill_fake_host skill_fake;
// In the order of their keys.
static entry *entries;
static struct {
    const char *json, *body;
    size_t size;
} answer;
static jmp_buf *running;
static const skill_error *ending;

void skill_fake_reset(void) { skill_fake = (skill_fake_host){0}, entries = NULL; }

const char *skill_tool(void) { return skill_fake.tool ? skill_fake.tool : ""; }

static _Noreturn void give_up(const char *why) {
    fprintf(stderr, "%s\n", why);
    abort();
}

static _Noreturn void end_call(const char *kind, const char *message) {
    // The message may be on the stack that is about to be left.
    ending = new_error(kind, skill_format("%s", message));
    if (running) longjmp(*running, 1);
    give_up(message);
}

void skill_fail(const char *message) { end_call("skill_error", message); }

static void crash(const char *detail) { end_call("crashed", detail); }

const skill_error *skill_fake_run(const char *arguments, skill_json *result) {
    if (!skill_parse(arguments).text) give_up("the arguments are not JSON");
    jmp_buf start;
    running = &start, ending = NULL, *result = ABSENT;
    if (!setjmp(start)) {
        const char *text = run(skill_parse(arguments));
        *result = skill_parse(text ? text : "null");
        if (!result->text) ending = new_error("invalid_output", text);
    }
    running = NULL;
    return ending;
}

static const char *text_of(skill_json fields, const char *key) {
    return skill_string(skill_get(fields, key), NULL);
}

static const skill_error *answer_http(skill_json fields, const void *body, size_t size,
                                      const char **value) {
    char *copy = reserve(NULL, size + 1);
    if (size) memcpy(copy, body, size);
    copy[size] = '\0';
    skill_request request = {.method = text_of(fields, "method"), .url = text_of(fields, "url"),
                             .headers = read_headers(skill_get(fields, "headers")),
                             .json = parse_body(copy, size).text, .body = copy, .size = size};
    if (!skill_fake.http) give_up(skill_format("no mock for %s; set skill_fake.http", request.url));
    skill_response response = {.status = 200, .body = ""};
    const skill_error *error = skill_fake.http(request, &response);
    if (error) return error;
    answer.body = response.body, answer.size = response.size ? response.size : strlen(response.body);
    *value = skill_format("{\"status\":%d,\"headers\":[%s]}", response.status,
                          write_headers(response.headers, false));
    return NULL;
}

static const skill_error *answer_call(skill_json fields, const char **value) {
    const char *name = text_of(fields, "name");
    if (!skill_fake.call) give_up(skill_format("no mock for the skill %s; set skill_fake.call", name));
    const skill_error *error = skill_fake.call(name, skill_get(fields, "arguments"), value);
    if (!error && !skill_parse(*value).text) give_up("the mock's result is not JSON");
    return error;
}

static const char *list_keys(const char *user, const char *prefix, const char *after) {
    const char *list = "";
    for (entry *at = entries; at; at = at->next) {
        if (strcmp(at->user, user) || !strcmp(at->value, "null")) continue;
        if (strncmp(at->key, prefix, strlen(prefix)) || (after && strcmp(at->key, after) <= 0)) continue;
        list = skill_format("%s%s%s", list, *list ? "," : "", skill_quote(at->key));
    }
    return skill_format("[%s]", list);
}

static entry *find_entry(const char *user, const char *key) {
    entry **at = &entries;
    for (; *at && strcmp((*at)->key, key) <= 0; at = &(*at)->next) {
        if (!strcmp((*at)->key, key) && !strcmp((*at)->user, user)) return *at;
    }
    entry *added = reserve(NULL, sizeof *added);
    *added = (entry){skill_format("%s", user), key, "null", *at};
    return *at = added;
}

static const skill_error *answer_state(const char *operation, skill_json fields, const char **value) {
    const char *user = strcmp(text_of(fields, "scope"), "user") ? "" : skill_fake.user;
    if (!user) return new_error("no_user", "the call names no user");
    if (!strcmp(operation, "state.keys")) {
        *value = list_keys(user, text_of(fields, "prefix"), text_of(fields, "after"));
        return NULL;
    }
    entry *slot = find_entry(user, text_of(fields, "key"));
    if (!strcmp(operation, "state.get")) {
        *value = slot->value;
    } else if (!strcmp(operation, "state.swap")) {
        bool holds = !strcmp(slot->value, skill_dump(skill_get(fields, "old")));
        if (holds) slot->value = skill_dump(skill_get(fields, "new"));
        *value = holds ? "true" : "false";
    } else {
        // To delete is to set no value.
        slot->value = skill_dump(skill_get(fields, "value"));
    }
    return NULL;
}

static size_t skill_host_send(const char *json, size_t json_size, const void *body, size_t size) {
    (void)json_size;
    skill_json name = first_within((skill_json){json}, "{"), fields = skill_next(name);
    const char *operation = skill_string(name, ""), *value = "null";
    const skill_error *error = NULL;
    if (!strcmp(operation, "context")) {
        value = skill_format("{\"call_id\":\"fake-call\",\"trace_id\":\"fake-trace\","
                             "\"actor\":\"harness\",\"user\":%s,\"conversation\":%s}",
                             quote_or_null(skill_fake.user), quote_or_null(skill_fake.conversation));
    } else if (!strcmp(operation, "log")) {
        skill_fake.log = skill_format("%s%s: %s\n", skill_fake.log ? skill_fake.log : "",
                                      text_of(fields, "level"), text_of(fields, "message"));
    } else if (!strcmp(operation, "progress")) {
        skill_fake.done = skill_number(skill_get(fields, "done"), 0);
        skill_fake.total = skill_number(skill_get(fields, "total"), 0);
    } else if (!strcmp(operation, "http")) {
        error = answer_http(fields, body, size, &value);
    } else if (!strcmp(operation, "call")) {
        error = answer_call(fields, &value);
    } else {
        error = answer_state(operation, fields, &value);
    }

    char *head = error ? skill_format("{\"error\":{\"kind\":%s,\"message\":%s}}",
                                      skill_quote(error->kind), quote_or_null(error->message))
                       : skill_format("{\"ok\":%s}", value);
    // A mock's JSON may run over several lines, and the reply's may not.
    for (char *at = head; (at = strchr(at, '\n'));) *at = ' ';
    if (error || strcmp(operation, "http")) answer.body = "", answer.size = 0;
    answer.json = head;
    return strlen(head) + 1 + answer.size;
}

static void skill_host_receive(char *buffer) {
    size_t length = strlen(answer.json);
    memcpy(buffer, answer.json, length);
    buffer[length] = '\n';
    memcpy(buffer + length + 1, answer.body, answer.size);
}
