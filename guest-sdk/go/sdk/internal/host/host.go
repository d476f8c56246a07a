// Package host speaks to the host through its two imports.
package host

import (
	"bytes"
	"encoding/json"
)

// Error is why the host did not do what was asked.
type Error struct {
	Kind    string `json:"kind"`
	Message string `json:"message"`
}

func (e *Error) Error() string { return e.Kind + ": " + e.Message }

// Timeout is what url.Error and os.IsTimeout ask.
func (e *Error) Timeout() bool { return e.Kind == "timeout" }

// Fields are the arguments of a request.
type Fields map[string]any

// Reply is a value or an error.
type Reply[T any] struct {
	OK    T      `json:"ok"`
	Error *Error `json:"error,omitempty"`
}

// Ask makes a request that has no body either way.
func Ask[T any](operation string, fields Fields) (T, error) {
	value, _, err := Exchange[T](operation, fields, nil)
	return value, err
}

// Exchange makes a request, and returns the value and the body of its reply.
func Exchange[T any](operation string, fields Fields, body []byte) (T, []byte, error) {
	var reply Reply[T]
	request, err := Encode(Fields{operation: fields})
	if err != nil {
		return reply.OK, nil, err
	}
	head, body, _ := bytes.Cut(exchange(request, body), []byte("\n"))
	if err = json.Unmarshal(head, &reply); err == nil && reply.Error != nil {
		err = reply.Error
	}
	return reply.OK, body, err
}
