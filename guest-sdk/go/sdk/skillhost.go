// Package skillhost runs one typed function as a skill.
//
// A Go handler is a WASI command. It has the files and the environment that its manifest
// declares, and whatever it prints or logs goes to the call's record.
package skillhost

import (
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
)

// Run calls handler with the call's arguments, reports the outcome, and exits.
func Run[Params, Result any](handler func(Params) (Result, error)) {
	// Standard output carries the outcome, so the handler's own printing must go elsewhere.
	outcome := json.NewEncoder(os.Stdout)
	os.Stdout = os.Stderr
	log.SetFlags(0)

	var params Params
	if err := json.NewDecoder(os.Stdin).Decode(&params); err != nil {
		log.Fatalf("the manifest allows arguments that the handler's type does not: %v", err)
	}
	result, err := handler(params)
	var failure userError
	if errors.As(err, &failure) {
		// If this cannot be written the call counts as crashed, which is all that is left to say.
		_ = outcome.Encode(map[string]string{"error": string(failure)})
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

// Fail returns an error whose text is meant for the user. The caller sees skill_error, whereas
// any other error is crashed, with its text in the journal.
func Fail(format string, arguments ...any) error {
	return userError(fmt.Sprintf(format, arguments...))
}

type userError string

func (e userError) Error() string { return string(e) }
