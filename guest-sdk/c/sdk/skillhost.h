// Write a skillhost handler as one C function.
//
// A C handler is a WASI command. It has the files and the environment that its manifest declares,
// and its stderr goes to the call's record. Leave stdout alone: it carries the result.
//
// Nothing needs freeing, because every call gets a fresh instance.

#ifndef SKILLHOST_H
#define SKILLHOST_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// A value within some JSON. `text` is NULL for one that is absent, which every function takes.
typedef struct {
    const char *text;
} skill_json;

// The handler, which you define. It returns the result as JSON text.
const char *run(skill_json params);

// In a toolset, the name of the tool that was called. Otherwise it is empty.
const char *skill_tool(void);

skill_json skill_get(skill_json object, const char *key);
// The first item of an array, and the item after a given one. Absent at the end.
skill_json skill_first(skill_json array);
skill_json skill_next(skill_json item);

// These return `fallback` for a value that is absent or of another type.
// A string is UTF-8, with U+FFFD in place of any NUL.
const char *skill_string(skill_json value, const char *fallback);
double skill_number(skill_json value, double fallback);
bool skill_bool(skill_json value, bool fallback);
// These are exact where a double would round. A fraction or a number out of range gives `fallback`.
int64_t skill_int64(skill_json value, int64_t fallback);
uint64_t skill_uint64(skill_json value, uint64_t fallback);

// Absent unless `text` is JSON, nested at most 512 deep. The value points into `text`.
skill_json skill_parse(const char *text);
// A value as JSON text, and "null" for one that is absent.
const char *skill_dump(skill_json value);

// Like sprintf, into new memory.
__attribute__((format(printf, 1, 2))) char *skill_format(const char *format, ...);
// Text as a JSON string, quotes included, with U+FFFD for what is not UTF-8.
char *skill_quote(const char *text);

// Blocks as JSON text. With `returns: content`, the result is a list: skill_format("[%s]", block).
char *skill_text(const char *text);
char *skill_image(const void *data, size_t size, const char *mime_type);
char *skill_audio(const void *data, size_t size, const char *mime_type);
// An embedded resource, whose URI is made from its name.
char *skill_file(const char *name, const void *data, size_t size, const char *mime_type);

// Ends the call with a message for the user. The caller sees `skill_error`.
_Noreturn void skill_fail(const char *message);

// Who made this call. `user` and `conversation` may be NULL.
typedef struct {
    const char *call_id, *trace_id, *actor, *user, *conversation;
} skill_identity;

skill_identity skill_caller(void);

typedef enum { SKILL_DEBUG, SKILL_INFO, SKILL_WARN, SKILL_ERROR } skill_level;

// Adds a line to the call's record.
__attribute__((format(printf, 2, 3))) void skill_log(skill_level level, const char *format, ...);
// Tells a waiting caller how far the work has come. `total` may be 0, and `message` NULL.
void skill_progress(double done, double total, const char *message);

// Why the host did not do what was asked. The functions below return NULL if it did.
typedef struct {
    // Such as "permission_denied". The SDK adds "invalid_json", for text of yours that is not JSON.
    const char *kind;
    const char *message;
} skill_error;

// Unless `error` is NULL, ends the call as `crashed`, or passes on a called skill's `skill_error`.
void skill_check(const skill_error *error);

typedef struct {
    const char *name, *value;
} skill_pair;

// Only `url` is needed. A list of pairs ends with one whose name is NULL.
typedef struct {
    // By default GET, or POST if there is a body.
    const char *method;
    const char *url;
    // These are escaped, and added to any query in `url`.
    const skill_pair *query;
    const skill_pair *headers;
    // The body is JSON text, which also sets the content type, or else `size` bytes.
    const char *json;
    const void *body;
    size_t size;
} skill_request;

typedef struct {
    int status;
    const skill_pair *headers;
    // A NUL follows the `size` bytes.
    const char *body;
    size_t size;
    // The body, if it is JSON.
    skill_json json;
} skill_response;

// Reaches the origins in `permissions.network`. Any status is a response, not an error. After
// "unreachable" nothing was sent. After "outcome_unknown" or "timeout" the request may have arrived.
const skill_error *skill_http(skill_request request, skill_response *response);
// The first value of a header, whatever the case of its name, or NULL.
const char *skill_header(const skill_pair *headers, const char *name);

// Durable keys, whose values are JSON: the skill's own, or those for the calling user. They need
// `permissions.state`.
typedef enum { SKILL_STATE, SKILL_USER_STATE } skill_scope;

const skill_error *skill_state_get(skill_scope scope, const char *key, skill_json *value);
const skill_error *skill_state_set(skill_scope scope, const char *key, const char *json);
const skill_error *skill_state_delete(skill_scope scope, const char *key);
// An array of every key that starts with `prefix`, in byte order.
const skill_error *skill_state_keys(skill_scope scope, const char *prefix, skill_json *keys);
// Replaces a value atomically. `change` gets the old one and `data`, and returns JSON text. It runs
// again if another call wrote the key meanwhile. `updated` may be NULL.
const skill_error *skill_state_update(skill_scope scope, const char *key,
                                      const char *(*change)(skill_json old, void *data), void *data,
                                      skill_json *updated);

// A call to a skill in `permissions.skills`. Only `name` is needed.
typedef struct {
    const char *name;
    // JSON text.
    const char *arguments;
    // Why the call is made, for the journal.
    const char *reason;
    // A JSON Schema, as text. A result that fails it becomes "invalid_output".
    const char *expected_schema;
    // Lowers the chain's depth limit for this call and those below it.
    unsigned max_depth;
    const char *idempotency_key;
} skill_call_request;

// `result` may be NULL.
const skill_error *skill_call(skill_call_request call, skill_json *result);

#endif
