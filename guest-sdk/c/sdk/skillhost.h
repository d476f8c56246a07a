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

// A value within the arguments. `text` is NULL for one that is absent, which every function takes.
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

// Like sprintf, into new memory.
__attribute__((format(printf, 1, 2))) char *skill_format(const char *format, ...);
// UTF-8 text as a JSON string, quotes included.
char *skill_quote(const char *text);

// Ends the call with a message for the user. The caller sees `skill_error`.
_Noreturn void skill_fail(const char *message);

#endif
