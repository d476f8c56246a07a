package skillhost

import (
	"encoding/json"

	"skillhost/internal/host"
)

// Call calls a skill in permissions.skills, and decodes its result into result, unless that is nil.
func Call(name string, arguments, result any) error {
	return Skill{Name: name}.Call(arguments, result)
}

// Skill is a call to another skill, with options. Only Name is needed.
type Skill struct {
	Name string
	// Why the call is made, for the journal.
	Reason string
	// A JSON Schema, as anything that encodes to one. A result that fails it is "invalid_output".
	ExpectedSchema any
	// Lowers the chain's depth limit for this call and those below it.
	MaxDepth       uint32
	IdempotencyKey string
}

// Call is like the function [Call]. Arguments that are nil stand for none.
func (s Skill) Call(arguments, result any) error {
	if arguments == nil {
		arguments = struct{}{}
	}
	text, err := host.Ask[json.RawMessage]("call", host.Fields{
		"name":            s.Name,
		"arguments":       arguments,
		"reason":          orNull(s.Reason),
		"expected_schema": s.ExpectedSchema,
		"max_depth":       orNull(s.MaxDepth),
		"idempotency_key": orNull(s.IdempotencyKey),
	})
	if err != nil || result == nil {
		return err
	}
	return host.Decode(text, result)
}
