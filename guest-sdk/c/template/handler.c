#include <stdio.h>
#include <string.h>

#include "skillhost.h"

const char *run(skill_json params) {
    const char *name = skill_string(skill_get(params, "name"), "");
    name += strspn(name, " ");
    if (!*name) skill_fail("Tell me whom to greet.");
    fprintf(stderr, "greeting %s\n", name);
    return skill_format("{\"greeting\": %s}", skill_quote(skill_format("Hello, %s!", name)));
}
