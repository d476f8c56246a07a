package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"testing"

	"skillhost"
	"skillhost/gate"
	"skillhost/skillhosttest"
)

// check compares an op's result, as JSON, or the text of its error.
func check(t *testing.T, op, text, want string) {
	t.Helper()
	result, err := run(Params{Op: op, Text: text})
	got, _ := json.Marshal(result)
	if err != nil {
		got = []byte(err.Error())
	}
	if string(got) != want {
		t.Errorf("%s: got %s, want %s", op, got, want)
	}
}

func TestRequestsReachTheMock(t *testing.T) {
	mux := http.NewServeMux()
	mux.HandleFunc("/echo", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Tell", r.Host+" "+r.Header.Get("X-Ask"))
		io.Copy(w, r.Body)
	})
	mux.Handle("/moved", http.RedirectHandler("/echo", http.StatusTemporaryRedirect))
	mux.HandleFunc("/down", func(w http.ResponseWriter, _ *http.Request) {
		skillhosttest.Refuse(w, "outcome_unknown")
	})
	mux.HandleFunc("/never", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	mux.HandleFunc("/query", func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.URL.RawQuery) })
	skillhosttest.New(t).HTTP = mux

	check(t, "http", "https://a.test/echo", `[200,"a.test 1",{"a":1}]`)
	check(t, "clone", "http://a.test:8080/echo", `[200,"a.test:8080 1",{"a":1}]`)
	check(t, "bytes", "https://a.test/moved", `[0,255,10,128]`)
	check(t, "http", "https://a.test/down", `{"caught":"outcome_unknown"}`)
	check(t, "give_up", "https://a.test/never", `[true,true,true]`)
	check(t, "together", "https://a.test/query", `["0","1","2"]`)
	own := http.Client{Transport: gate.Connect(&http.Transport{})}
	if reply, err := own.Head("https://a.test/query?1"); err != nil || reply.StatusCode != 200 {
		t.Error(reply, err)
	}
}

func TestCallsAndReportsAreSeen(t *testing.T) {
	fake := skillhosttest.New(t)
	fake.Skills["calculator"] = func(arguments json.RawMessage) (any, error) { return arguments, nil }
	check(t, "call", "1", `{"expression":"1"}`)
	fake.Skills["calculator"] = func(json.RawMessage) (any, error) { return nil, skillhost.Fail("No.") }
	check(t, "call", "1", "skill_error: No.")
	check(t, "report", "halfway", `["fake-call","fake-trace"]`)
	if got := fmt.Sprint(fake.Logs, fake.Progress); got != "[{warn halfway}] [{1 2 halfway}]" {
		t.Error(got)
	}
}

func TestStateOutlivesACallAndIsKeptApartByUser(t *testing.T) {
	fake := skillhosttest.New(t)
	skillhost.State.Set("a/old", 1)
	skillhost.State.Set("a/z", 1)
	check(t, "state", "", `[{"n":1},null,["a/new","a/z"]]`)
	check(t, "user_state", "", `{"caught":"no_user"}`)
	for _, step := range [][2]string{{"ada", "1"}, {"ada", "2"}, {"bob", "1"}} {
		fake.Caller.User = step[0]
		check(t, "user_state", "", step[1])
	}
	updated, err := skillhost.Update(skillhost.State, "n", func(n int) int {
		skillhost.State.Set("n", 10)
		return n + 1
	})
	if updated != 11 || err != nil || skillhost.State.Set("\xff", 1) == nil {
		t.Error(updated, err)
	}
}

func TestOnlyIntegersThatWouldRoundAreNoFloats(t *testing.T) {
	skillhosttest.New(t)
	type embedded struct{ Inner any }
	type value struct {
		embedded
		List  any
		Map   map[string]struct{ N any }
		Typed json.Number
	}
	skillhost.State.Set("n", json.RawMessage(`{"Inner": 1, "Map": {"a": {"N": 2}}, "Typed": 3,
		"List": [9007199254740992, -9007199254740993, 1e20, {"a": 0.5}]}`))
	want := value{
		embedded{1.0},
		[]any{9007199254740992.0, json.Number("-9007199254740993"), 1e20, map[string]any{"a": 0.5}},
		map[string]struct{ N any }{"a": {2.0}},
		"3",
	}
	var got value
	if _, err := skillhost.State.Get("n", &got); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("%#v %v", got, err)
	}
}
