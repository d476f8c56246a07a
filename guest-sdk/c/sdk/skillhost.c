// The host sends only valid JSON, so this reads it in place and checks nothing.

#include "skillhost.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const skill_json ABSENT = {NULL};

static char *resize(char *memory, size_t size) {
    memory = realloc(memory, size);
    if (!memory) abort();
    return memory;
}

// The host's preview 1 adapter gets its memory here. Otherwise it would grow the memory itself,
// and the allocator in wasi-libc before 2023 would take those pages for its own.
__attribute__((export_name("cabi_realloc_adapter"))) void *skill_adapter_memory(
    void *old, size_t old_size, size_t alignment, size_t size) {
    (void)old, (void)old_size;
    return aligned_alloc(alignment, size);
}

static const char *tool = "";

const char *skill_tool(void) { return tool; }

int main(int count, char **arguments) {
    if (count > 1) tool = arguments[1];
    char *input = NULL;
    size_t length = 0;
    for (size_t size = 4096; !feof(stdin); size *= 2) {
        input = resize(input, size + 1);
        length += fread(input + length, 1, size - length, stdin);
        if (ferror(stdin)) abort();
        input[length] = '\0';
    }
    const char *result = run((skill_json){input});
    return fputs(result ? result : "null", stdout) == EOF;
}

static const char *skip_space(const char *at) { return at + strspn(at, " \t\r\n"); }

static const char *end_of_string(const char *at) {
    for (at++; *at != '"'; at++) {
        if (*at == '\\') at++;
    }
    return at + 1;
}

// Returns the comma, colon or closing bracket that follows the value.
static const char *end_of_value(const char *at) {
    for (int depth = 0; *at && (depth > 0 || !strchr(",:]}", *at));) {
        if (*at == '[' || *at == '{') depth++;
        if (*at == ']' || *at == '}') depth--;
        at = *at == '"' ? end_of_string(at) : at + 1;
    }
    return at;
}

static bool starts_with(skill_json value, const char *any_of) {
    return value.text && strchr(any_of, *value.text);
}

static skill_json first_within(skill_json container, const char *bracket) {
    if (!starts_with(container, bracket)) return ABSENT;
    skill_json first = {skip_space(container.text + 1)};
    return starts_with(first, "]}") ? ABSENT : first;
}

skill_json skill_first(skill_json array) { return first_within(array, "["); }

skill_json skill_next(skill_json item) {
    if (!item.text) return ABSENT;
    const char *end = end_of_value(item.text);
    return *end == ',' || *end == ':' ? (skill_json){skip_space(end + 1)} : ABSENT;
}

skill_json skill_get(skill_json object, const char *key) {
    for (skill_json at = first_within(object, "{"); at.text; at = skill_next(skill_next(at))) {
        char *name = (char *)skill_string(at, NULL);
        bool found = strcmp(name, key) == 0;
        free(name);
        if (found) return skill_next(at);
    }
    return ABSENT;
}

static unsigned hex4(const char *at) {
    char digits[] = {at[0], at[1], at[2], at[3], '\0'};
    return (unsigned)strtoul(digits, NULL, 16);
}

static char *put_utf8(char *out, unsigned code) {
    static const unsigned LEAD[] = {0x00, 0xC0, 0xE0, 0xF0};
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *out++ = (char)(LEAD[more] | code >> 6 * more);
    while (more--) *out++ = (char)(0x80 | (code >> 6 * more & 0x3F));
    return out;
}

const char *skill_string(skill_json value, const char *fallback) {
    static const char ESCAPES[] = "bfnrt\"\\/", MEANINGS[] = "\b\f\n\r\t\"\\/";
    if (!starts_with(value, "\"")) return fallback;
    char *text = resize(NULL, (size_t)(end_of_string(value.text) - value.text));
    char *out = text;
    for (const char *at = value.text + 1; *at != '"';) {
        if (*at != '\\') {
            *out++ = *at++;
        } else if (at[1] != 'u') {
            *out++ = MEANINGS[strchr(ESCAPES, at[1]) - ESCAPES];
            at += 2;
        } else {
            unsigned code = hex4(at + 2);
            at += 6;
            if (code >= 0xD800 && code < 0xDC00) {
                code = 0x10000 + ((code & 0x3FF) << 10) + (hex4(at + 2) & 0x3FF);
                at += 6;
            }
            out = put_utf8(out, code ? code : 0xFFFD);
        }
    }
    *out = '\0';
    return text;
}

double skill_number(skill_json value, double fallback) {
    return starts_with(value, "-0123456789") ? strtod(value.text, NULL) : fallback;
}

bool skill_bool(skill_json value, bool fallback) {
    return starts_with(value, "tf") ? *value.text == 't' : fallback;
}

char *skill_format(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    if (length < 0) abort();
    char *text = resize(NULL, (size_t)length + 1);
    va_start(arguments, format);
    vsnprintf(text, (size_t)length + 1, format, arguments);
    va_end(arguments);
    return text;
}

char *skill_quote(const char *text) {
    char *quoted = resize(NULL, strlen(text) * strlen("\\u0000") + sizeof "\"\"");
    char *out = quoted;
    *out++ = '"';
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        if (*at < ' ' || *at == '"' || *at == '\\') {
            out += sprintf(out, "\\u%04x", *at);
        } else {
            *out++ = (char)*at;
        }
    }
    strcpy(out, "\"");
    return quoted;
}

void skill_fail(const char *message) {
    printf("{\"error\":%s}", skill_quote(message));
    exit(1);
}
