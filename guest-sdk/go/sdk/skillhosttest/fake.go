//go:build !wasip1

// Package skillhosttest is a host in memory, for unit tests that need no WebAssembly build.
//
//	func TestGreets(t *testing.T) {
//		fake := skillhosttest.New(t)
//		fake.Caller.User = "ada"
//		fake.HTTP = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { ... })
//		greeting, err := run(Params{Name: "Ada"})
//	}
package skillhosttest

import (
	"encoding/json"
	"errors"
	"net/http"
	"sync"
	"testing"

	"skillhost"
	_ "skillhost/gate" // No request of a test may reach the network.
	"skillhost/internal/host"
)

// Host checks no permission. A request or a skill call that has no mock fails the test. To fill or
// read its state, use skillhost.State and skillhost.UserState.
type Host struct {
	Caller skillhost.Identity
	// HTTP answers every request, whatever its origin. See also [Refuse].
	HTTP http.Handler
	// Skills answer calls by name. An error is a *skillhost.Error, or comes from skillhost.Fail.
	Skills map[string]func(arguments json.RawMessage) (any, error)

	// What the handler has logged with skillhost.Logf, and reported with skillhost.Progress.
	Logs     []Line
	Progress []Report

	t         testing.TB
	mutex     sync.Mutex
	state     map[slot]string
	exchanges exchanges
}

// Line is one line of the log.
type Line struct {
	Level   skillhost.Level
	Message string
}

// Report is one report of progress.
type Report struct {
	Done, Total float64
	Message     string
}

// New stands in for the host until the test ends. There is one host, so the test cannot be parallel.
func New(t testing.TB) *Host {
	// This is how package testing is told to refuse t.Parallel.
	t.Setenv("SKILLHOST_FAKE", "1")
	h := &Host{
		Caller:    skillhost.Identity{CallID: "fake-call", TraceID: "fake-trace", Actor: "harness"},
		Skills:    map[string]func(json.RawMessage) (any, error){},
		t:         t,
		state:     map[slot]string{},
		exchanges: exchanges{ended: make(chan ended), cancels: map[uint32]func(){}},
	}
	exchange := h.exchange
	outer := host.Fake.Swap(&exchange)
	t.Cleanup(func() { host.Fake.Store(outer) })
	return h
}

// The fields of every request.
type request struct {
	Level             skillhost.Level
	Message           string
	Done, Total       float64
	Method, URL       string
	Headers           [][2]string
	Number            uint32
	Patience          int64 `json:"patience_ns"`
	Scope             skillhost.Store
	Key, Prefix, Name string
	Value, Old, New   *string
	After             *string
	Arguments         json.RawMessage
}

func (h *Host) exchange(text, body []byte) []byte {
	var requests map[string]request
	var value any
	err := json.Unmarshal(text, &requests)
	for operation, r := range requests {
		switch operation {
		case "http.next":
			value, body = h.next(r)
		case "call":
			value, err = h.call(r)
		default:
			value, err = h.answer(operation, r, body)
			body = nil
		}
	}
	head, err := json.Marshal(reply(value, err))
	if err != nil {
		panic(err)
	}
	return append(append(head, '\n'), body...)
}

// answer does all that runs no mock and does not wait.
func (h *Host) answer(operation string, r request, body []byte) (any, error) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	switch operation {
	case "context":
		return h.Caller, nil
	case "log":
		h.Logs = append(h.Logs, Line{r.Level, r.Message})
	case "progress":
		h.Progress = append(h.Progress, Report{r.Done, r.Total, r.Message})
	case "http.start":
		return h.start(r, body)
	case "http.cancel":
		if cancel, found := h.exchanges.cancels[r.Number]; found {
			cancel()
		}
	default:
		return h.stored(operation, r)
	}
	return nil, nil
}

func (h *Host) call(r request) (any, error) {
	if skill, found := h.Skills[r.Name]; found {
		return skill(r.Arguments)
	}
	h.t.Errorf("no mock for the skill %s; add it to Skills", r.Name)
	return nil, &skillhost.Error{Kind: "unavailable", Message: "there is no mock"}
}

func reply(value any, err error) host.Reply[any] {
	var refusal *skillhost.Error
	if message, is := skillhost.UserMessage(err); is {
		refusal = &skillhost.Error{Kind: "skill_error", Message: message}
	} else if err != nil && !errors.As(err, &refusal) {
		refusal = &skillhost.Error{Kind: "crashed", Message: err.Error()}
	}
	return host.Reply[any]{OK: value, Error: refusal}
}
