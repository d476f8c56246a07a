// Package skillhost runs one typed function as a skill, or several as a toolset.
//
// A Go handler is a WASI command. It has the files and the environment that its manifest
// declares, and whatever it prints or logs goes to the call's record. Requests are made with
// net/http. In unit tests, the package skillhosttest stands in for the host.
//
// Arguments, state and results are decoded by encoding/json, with one difference: in an `any`, an
// integer beyond 2^53 is a json.Number, since a float64 could round it.
package skillhost

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"os"

	"skillhost/internal/host"
)

// Run calls handler with the call's arguments, reports the outcome, and exits.
func Run[Params, Result any](handler func(Params) (Result, error)) {
	// Standard output carries the outcome, so the handler's own printing must go elsewhere.
	outcome := json.NewEncoder(os.Stdout)
	os.Stdout = os.Stderr
	log.SetFlags(0)

	var params Params
	arguments, err := io.ReadAll(os.Stdin)
	if err != nil {
		log.Fatal(err)
	}
	if err := host.Decode(arguments, &params); err != nil {
		log.Fatalf("the manifest allows arguments that the handler's type does not: %v", err)
	}
	result, err := handler(params)
	if message, is := UserMessage(err); is {
		// If this cannot be written the call counts as crashed, which is all that is left to say.
		_ = outcome.Encode(map[string]string{"error": message})
		os.Exit(1)
	}
	if err == nil {
		err = outcome.Encode(result)
	}
	if err != nil {
		log.Fatal(err)
	}
	os.Exit(0)
}

// Tools holds the handler of each tool of a set, by the tool's name.
type Tools map[string]Handler

// Handler is a typed function that [Tool] has wrapped.
type Handler struct{ run func() }

// Tool wraps a function for [Tools].
func Tool[Params, Result any](handler func(Params) (Result, error)) Handler {
	return Handler{func() { Run(handler) }}
}

// RunTools is [Run] for the tool that was called.
func RunTools(tools Tools) {
	log.SetFlags(0)
	if len(os.Args) < 2 {
		log.Fatal("the handler has tools, and the manifest has no `tools`")
	}
	handler, found := tools[os.Args[1]]
	if !found {
		log.Fatalf("the manifest has the tool %s, and the handler does not", os.Args[1])
	}
	handler.run()
}

// Fail returns an error whose text is meant for the user. The caller sees skill_error, whereas
// any other error is crashed, with its text in the journal.
func Fail(format string, arguments ...any) error {
	return userError(fmt.Sprintf(format, arguments...))
}

// UserMessage returns what the user would be told of an error, if it comes from [Fail] or is a
// called skill's skill_error.
func UserMessage(err error) (message string, is bool) {
	var own userError
	var passedOn *Error
	switch {
	case errors.As(err, &own):
		return string(own), true
	case errors.As(err, &passedOn) && passedOn.Kind == "skill_error":
		return passedOn.Message, true
	}
	return "", false
}

type userError string

func (e userError) Error() string { return string(e) }
