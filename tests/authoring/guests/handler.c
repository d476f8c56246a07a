#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "skillhost.h"

const char *run(skill_json params) {
    const char *op = skill_string(skill_get(params, "op"), "");
    const char *text = skill_string(skill_get(params, "text"), "");
    if (!strcmp(op, "echo")) {
        skill_json list = skill_get(skill_get(params, "nested"), "list");
        return skill_format("{\"text\": %s, \"number\": %g, \"flag\": %s}", skill_quote(text),
                            skill_number(skill_next(skill_first(list)), 0),
                            skill_bool(skill_get(params, "flag"), false) ? "true" : "false");
    }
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
    fprintf(stderr, "%s\n", text);
    if (!strcmp(op, "print")) return NULL;
    abort();
}
