// A skill_json is valid JSON, from the host or skill_parse, so this reads it in place and checks
// nothing.

#include "skillhost.h"

#include <ctype.h>
#include <errno.h>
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

#ifndef SKILLHOST_FAKE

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

void skill_fail(const char *message) {
    printf("{\"error\":%s}", skill_quote(message));
    exit(1);
}

#endif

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

// The halves of a surrogate pair, less their last ten bits.
enum { HIGH = 0xD800 >> 10, LOW = 0xDC00 >> 10 };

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
            if (code >> 10 == HIGH && at[0] == '\\' && at[1] == 'u' && hex4(at + 2) >> 10 == LOW) {
                code = 0x10000 + ((code & 0x3FF) << 10) + (hex4(at + 2) & 0x3FF);
                at += 6;
            }
            out = put_utf8(out, code == 0 || code >> 10 == HIGH || code >> 10 == LOW ? 0xFFFD : code);
        }
    }
    *out = '\0';
    return text;
}

double skill_number(skill_json value, double fallback) {
    return starts_with(value, "-0123456789") ? strtod(value.text, NULL) : fallback;
}

// Reads a whole number without passing it through a double, unless it is written like 2.0 or 1e3.
static bool read_whole(skill_json value, bool *is_negative, uint64_t *size) {
    if (!starts_with(value, "-0123456789")) return false;
    *is_negative = *value.text == '-';
    const char *digits = value.text + *is_negative;
    char *end;
    errno = 0;
    *size = strtoull(digits, &end, 10);
    if (*end != '.' && *end != 'e' && *end != 'E') return errno == 0;
    double number = strtod(digits, NULL);
    if (number >= 0x1p53) return false;
    *size = (uint64_t)number;
    return (double)*size == number;
}

int64_t skill_int64(skill_json value, int64_t fallback) {
    bool is_negative;
    uint64_t size;
    bool fits = read_whole(value, &is_negative, &size) && size <= (uint64_t)INT64_MAX + is_negative;
    return fits ? (int64_t)(is_negative ? -size : size) : fallback;
}

uint64_t skill_uint64(skill_json value, uint64_t fallback) {
    bool is_negative;
    uint64_t size;
    return read_whole(value, &is_negative, &size) && !(is_negative && size) ? size : fallback;
}

const char *skill_dump(skill_json value) {
    if (!value.text) return "null";
    return skill_format("%.*s", (int)(end_of_value(value.text) - value.text), value.text);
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

// Returns how many bytes belong to one character, or to as much of one as there is.
static size_t measure(const unsigned char *at, bool *is_whole) {
    size_t size = *at < 0x80 ? 1 : *at < 0xC2 ? 0 : *at < 0xE0 ? 2 : *at < 0xF0 ? 3 : *at < 0xF5 ? 4 : 0;
    // The second byte rules out overlong forms, surrogates and what lies past U+10FFFF.
    unsigned low = *at == 0xE0 ? 0xA0 : *at == 0xF0 ? 0x90 : 0x80;
    unsigned high = *at == 0xED ? 0x9F : *at == 0xF4 ? 0x8F : 0xBF;
    size_t found = 1;
    while (found < size && at[found] >= low && at[found] <= high) found++, low = 0x80, high = 0xBF;
    *is_whole = found == size;
    return found;
}

char *skill_quote(const char *text) {
    char *quoted = resize(NULL, strlen(text) * strlen("\\u0000") + sizeof "\"\"");
    char *out = quoted;
    *out++ = '"';
    for (const unsigned char *at = (const unsigned char *)text; *at;) {
        bool is_whole;
        const unsigned char *next = at + measure(at, &is_whole);
        if (!is_whole || *at < ' ' || *at == '"' || *at == '\\') {
            out += sprintf(out, "\\u%04x", is_whole ? *at : 0xFFFD);
            at = next;
        }
        while (at < next) *out++ = (char)*at++;
    }
    strcpy(out, "\"");
    return quoted;
}

static char *base64(const unsigned char *bytes, size_t size) {
    const char *digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    char *text = resize(NULL, (size + 2) / 3 * 4 + 1), *out = text;
    for (size_t at = 0; at < size; at += 3) {
        uint32_t bits = 0;
        for (size_t i = at; i < at + 3; i++) bits = bits << 8 | (i < size ? bytes[i] : 0);
        for (size_t i = 0; i < 4; i++) {
            *out++ = at + i <= size ? digits[bits >> (18 - 6 * i) & 63] : '=';
        }
    }
    *out = '\0';
    return text;
}

static char *media(const char *type, const void *data, size_t size, const char *mime_type) {
    return skill_format("{\"type\":\"%s\",\"data\":\"%s\",\"mimeType\":%s}", type,
                        base64(data, size), skill_quote(mime_type));
}

char *skill_text(const char *text) {
    return skill_format("{\"type\":\"text\",\"text\":%s}", skill_quote(text));
}

char *skill_image(const void *data, size_t size, const char *mime_type) {
    return media("image", data, size, mime_type);
}

char *skill_audio(const void *data, size_t size, const char *mime_type) {
    return media("audio", data, size, mime_type);
}

char *skill_file(const char *name, const void *data, size_t size, const char *mime_type) {
    char *path = resize(NULL, 3 * strlen(name) + 1), *out = path;
    *out = '\0';
    for (const unsigned char *at = (const unsigned char *)name; *at; at++) {
        out += sprintf(out, isalnum(*at) || strchr("-._~", *at) ? "%c" : "%%%02X", *at);
    }
    return skill_format("{\"type\":\"resource\",\"resource\":"
                        "{\"uri\":\"file:///%s\",\"mimeType\":%s,\"blob\":\"%s\"}}",
                        path, skill_quote(mime_type), base64(data, size));
}

// Each of these returns the end of what it has checked, or NULL if that is no JSON.

static const char *check_digits(const char *at) {
    size_t count = strspn(at, "0123456789");
    return count ? at + count : NULL;
}

static const char *check_number(const char *at) {
    at += *at == '-';
    at = *at == '0' ? at + 1 : check_digits(at);
    if (at && *at == '.') at = check_digits(at + 1);
    if (at && (*at == 'e' || *at == 'E')) at = check_digits(at + 1 + (at[1] == '+' || at[1] == '-'));
    return at;
}

static const char *check_string(const char *at) {
    if (*at++ != '"') return NULL;
    while (*at != '"') {
        bool is_sound;
        size_t size = measure((const unsigned char *)at, &is_sound);
        if (*at == '\\' && at[1] == 'u') {
            for (size = 2; size < 6 && is_sound; size++) is_sound = isxdigit((unsigned char)at[size]);
        } else if (*at == '\\') {
            size = 2, is_sound = at[1] && strchr("bfnrt\"\\/", at[1]);
        }
        if (!is_sound || (unsigned char)*at < ' ') return NULL;
        at += size;
    }
    return at + 1;
}

static const char *check_value(const char *at, int depth_left) {
    at = skip_space(at);
    if (*at == '"') return check_string(at);
    if (!strncmp(at, "true", 4) || !strncmp(at, "null", 4)) return at + 4;
    if (!strncmp(at, "false", 5)) return at + 5;
    if (*at != '[' && *at != '{') return check_number(at);
    if (depth_left == 0) return NULL;
    char closing = *at == '[' ? ']' : '}';
    if (*skip_space(at + 1) == closing) return skip_space(at + 1) + 1;
    do {
        if (closing == '}') {
            at = check_string(skip_space(at + 1));
            if (!at || *(at = skip_space(at)) != ':') return NULL;
        }
        if (!(at = check_value(at + 1, depth_left - 1))) return NULL;
    } while (*(at = skip_space(at)) == ',');
    return *at == closing ? at + 1 : NULL;
}

skill_json skill_parse(const char *text) {
    if (!text) return ABSENT;
    if (!strncmp(text, "\xEF\xBB\xBF", 3)) text += 3;
    const char *end = check_value(text, 512);
    return end && !*skip_space(end) ? (skill_json){skip_space(text)} : ABSENT;
}
