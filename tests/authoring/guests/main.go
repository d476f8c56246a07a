package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"

	"skillhost"
)

type Params struct {
	Op, Text string
	Flag     bool
	Nested   struct{ List []float64 }
	N        any
}

func run(params Params) (any, error) {
	switch params.Op {
	case "echo":
		number := params.Nested.List[1]
		return map[string]any{"text": params.Text, "number": number, "flag": params.Flag}, nil
	case "cut":
		return params.Text[:3], nil
	case "fail":
		return nil, fmt.Errorf("wrapped: %w", skillhost.Fail("%s", params.Text))
	case "spin":
		for {
		}
	case "allocate":
		return len(bytes.Repeat([]byte{1}, 20<<20)), nil
	case "print":
		fmt.Println(params.Text)
		return nil, nil
	case "env":
		if value, found := os.LookupEnv(params.Text); found {
			return value, nil
		}
		return nil, nil
	case "read":
		content, err := os.ReadFile(params.Text)
		return string(content), err
	case "random":
		return rand.Float64(), nil
	case "now":
		return time.Now().Unix(), nil
	case "context":
		caller := skillhost.Caller()
		return []any{caller.Actor, orNil(caller.User), orNil(caller.Conversation)}, nil
	case "report":
		skillhost.Logf(skillhost.LevelWarn, "%s", params.Text)
		skillhost.Progress(1, 2, params.Text)
		return []string{skillhost.Caller().CallID, skillhost.Caller().TraceID}, nil
	case "http":
		return catch(post(http.DefaultClient, params.Text))
	case "bytes":
		body, err := read(http.Post(params.Text, "", strings.NewReader("\x00\xff\n\x80")))
		numbers := make([]int, len(body))
		for i, b := range body {
			numbers[i] = int(b)
		}
		return numbers, err
	case "state":
		return useState()
	case "user_state":
		return catch(skillhost.Update(skillhost.UserState, "n", increment))
	case "call":
		var result any
		err := skillhost.Skill{
			Name:           "calculator",
			Reason:         "to test",
			ExpectedSchema: json.RawMessage(`{"required": ["value"]}`),
			MaxDepth:       1,
			IdempotencyKey: params.Text,
		}.Call(map[string]string{"expression": params.Text}, &result)
		return result, err
	case "same":
		return params.N, nil
	case "relay":
		return relay(params.N, params.Text)
	case "clone":
		transport := http.DefaultTransport.(*http.Transport).Clone()
		return catch(post(&http.Client{Transport: transport}, params.Text))
	case "unconnected":
		return post(&http.Client{Transport: &http.Transport{}}, params.Text)
	case "get":
		body, err := read(http.Get(params.Text))
		return string(body), err
	case "together":
		return together(params.Text)
	case "give_up":
		return giveUp(params.Text), nil
	case "time":
		began := time.Now()
		_, err := read(http.Get(params.Text))
		return time.Since(began), err
	}
	panic(params.Text)
}

func post(client *http.Client, address string) (any, error) {
	request, err := http.NewRequest("POST", address, strings.NewReader(`{"a": 1}`))
	if err != nil {
		return nil, err
	}
	request.URL.RawQuery += "&q=" + url.QueryEscape("é &")
	request.Header.Set("X-Ask", "1")
	reply, err := client.Do(request)
	body, err := read(reply, err)
	if err != nil {
		return nil, err
	}
	return []any{reply.StatusCode, reply.Header.Get("x-tell"), json.RawMessage(body)}, nil
}

func useState() (any, error) {
	var added, removed any
	state := skillhost.State
	set, deleted := state.Set("a/new", map[string]int{"n": 1}), state.Delete("a/old")
	_, updated := skillhost.Update(state, "count", increment)
	_, gotNew := state.Get("a/new", &added)
	_, gotOld := state.Get("a/old", &removed)
	keys, listed := state.Keys("a/")
	return []any{added, removed, keys}, errors.Join(set, deleted, updated, gotNew, gotOld, listed)
}

func relay(n any, address string) (any, error) {
	var stored, result any
	set := skillhost.State.Set("n", n)
	_, got := skillhost.State.Get("n", &stored)
	body, posted := read(http.Post(address, "", strings.NewReader(fmt.Sprintf(`{"n": %v}`, stored))))
	called := skillhost.Call("calculator", json.RawMessage(body), &result)
	return result, errors.Join(set, got, posted, called)
}

func together(address string) (any, error) {
	var bodies [3]string
	var faults [3]error
	var group sync.WaitGroup
	for i := range bodies {
		group.Add(1)
		go func(i int) {
			defer group.Done()
			body, err := read(http.Get(fmt.Sprint(address, "?", i)))
			bodies[i], faults[i] = string(body), err
		}(i)
	}
	group.Wait()
	return bodies, errors.Join(faults[:]...)
}

// In each of the three ways, on a server that never answers.
func giveUp(address string) []bool {
	const soon = 30 * time.Millisecond
	get := func(ctx context.Context) error {
		request, _ := http.NewRequestWithContext(ctx, "GET", address, nil)
		_, err := http.DefaultClient.Do(request)
		return err
	}
	_, timedOut := (&http.Client{Timeout: soon}).Get(address)
	due, cancel := context.WithTimeout(context.Background(), soon)
	defer cancel()
	exceeded := get(due)
	called, callOff := context.WithCancel(context.Background())
	time.AfterFunc(soon, callOff)
	return []bool{
		os.IsTimeout(timedOut),
		errors.Is(exceeded, context.DeadlineExceeded),
		errors.Is(get(called), context.Canceled),
	}
}

func read(reply *http.Response, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	return io.ReadAll(reply.Body)
}

func catch(value any, err error) (any, error) {
	var refusal *skillhost.Error
	if errors.As(err, &refusal) {
		return map[string]string{"caught": refusal.Kind}, nil
	}
	return value, err
}

func increment(n int) int { return n + 1 }

func orNil(text string) any {
	if text == "" {
		return nil
	}
	return text
}

func negate(params struct{ N int }) (int, error) { return -params.N, nil }

func draw(params Params) ([]skillhost.Block, error) {
	return []skillhost.Block{
		skillhost.Text(params.Text),
		skillhost.Image([]byte("\x89PNG"), "image/png"),
		skillhost.Audio([]byte{0xff, 0xfb, 0}, "audio/mpeg"),
		skillhost.File(params.Text, []byte{0, 0xff}, "application/zip"),
	}, nil
}

func main() {
	skillhost.RunTools(skillhost.Tools{
		"guest":  skillhost.Tool(run),
		"negate": skillhost.Tool(negate),
		"draw":   skillhost.Tool(draw),
	})
}
