// A host in memory, for unit tests that need no WebAssembly build. Link fake.c in place of the SDK:
//
//     cc -I skillhost-sdk skillhost-sdk/fake.c handler.c tests/test.c -o target/test
//
// It checks no permission, and aborts at a request or a skill call that has no mock. To fill or read
// its state, use skill_state_set and skill_state_get.

#ifndef SKILLHOST_FAKE_H
#define SKILLHOST_FAKE_H

#include "skillhost.h"

typedef struct {
    // What skill_tool and skill_caller say. Each may be NULL.
    const char *tool, *user, *conversation;
    // Answers every request, which has its query in `url`. The status starts as 200, and a `size` of
    // 0 means that `body` is text.
    const skill_error *(*http)(skill_request request, skill_response *response);
    // Answers every call to a skill, with JSON text.
    const skill_error *(*call)(const char *name, skill_json arguments, const char **result);

    // What skill_log has added, as lines like "warn: low on stock\n". NULL if nothing.
    const char *log;
    // The last report of progress.
    double done, total;
} skill_fake_host;

extern skill_fake_host skill_fake;

// Forgets the mocks, the state and the log.
void skill_fake_reset(void);

// Runs the handler on arguments in JSON. An error is a "skill_error", or "crashed" if it comes from
// skill_check, or "invalid_output".
const skill_error *skill_fake_run(const char *arguments, skill_json *result);

#endif
