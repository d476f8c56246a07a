package skillhost

import (
	"fmt"

	"skillhost/internal/host"
)

// Error is why a request, a state operation or a call to another skill did not succeed. Find it
// with errors.As. Its Kind is a word such as "permission_denied" or "outcome_unknown".
type Error = host.Error

// Identity says who made this call.
type Identity struct {
	CallID string `json:"call_id"`
	// Shared by the calls of one batch and by the calls that they make.
	TraceID string `json:"trace_id"`
	// "human", "model", "agent", "application", "skill" or "harness".
	Actor string `json:"actor"`
	// These two are empty if the call names none.
	User         string `json:"user"`
	Conversation string `json:"conversation"`
	// The tool that was called. For a skill without tools, the skill's name.
	Tool string `json:"tool"`
}

// Caller returns the identity of this call.
func Caller() Identity {
	identity, err := host.Ask[Identity]("context", host.Fields{})
	if err != nil {
		panic(err)
	}
	return identity
}

// Level is how much a line of the log matters.
type Level string

// The levels of [Logf].
const (
	LevelDebug Level = "debug"
	LevelInfo  Level = "info"
	LevelWarn  Level = "warn"
	LevelError Level = "error"
)

// Logf adds a line to the call's record.
func Logf(level Level, format string, arguments ...any) {
	// A line that is lost is no reason to fail the call.
	_, _ = host.Ask[any]("log", host.Fields{"level": level, "message": fmt.Sprintf(format, arguments...)})
}

// Progress tells a waiting caller how far the work has come. A total of 0 is unknown, and the
// message may be empty.
func Progress(done, total float64, message string) {
	_, _ = host.Ask[any]("progress", host.Fields{
		"done": done, "total": orNull(total), "message": orNull(message),
	})
}

func orNull[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}
