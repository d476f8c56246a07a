//go:build !wasip1

package skillhosttest

import (
	"bytes"
	"context"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"time"

	"skillhost"
)

// Refuse makes a request fail with an error of this kind, such as "unreachable" or
// "outcome_unknown". Call it from [Host.HTTP], with the writer that the handler was given.
func Refuse(w http.ResponseWriter, kind string) {
	w.(*recorder).refusal = &skillhost.Error{Kind: kind, Message: "the mock refused it"}
}

type recorder struct {
	*httptest.ResponseRecorder
	refusal error
}

type exchanges struct {
	ended   chan ended
	cancels map[uint32]func()
}

// A request may outlast its test, so no two hosts use the same number.
var started atomic.Uint32

type ended struct {
	number uint32
	*recorder
}

func (h *Host) start(r request, body []byte) (any, error) {
	handler, number := h.HTTP, started.Add(1)
	if handler == nil {
		h.t.Errorf("no mock for %s %s; set HTTP", r.Method, r.URL)
		return nil, &skillhost.Error{Kind: "unreachable", Message: "there is no mock"}
	}
	ctx, cancel := context.WithCancel(context.Background())
	h.exchanges.cancels[number] = cancel
	sent := httptest.NewRequest(r.Method, r.URL, bytes.NewReader(body)).WithContext(ctx)
	for _, pair := range r.Headers {
		sent.Header.Add(pair[0], pair[1])
	}
	go func() {
		defer cancel()
		w := &recorder{ResponseRecorder: httptest.NewRecorder()}
		handler.ServeHTTP(w, sent)
		if ctx.Err() != nil {
			return
		}
		select {
		case h.exchanges.ended <- ended{number, w}:
		case <-ctx.Done():
		}
	}()
	return number, nil
}

func (h *Host) next(r request) (any, []byte) {
	select {
	case <-time.After(time.Duration(r.Patience)):
		return nil, nil
	case ended := <-h.exchanges.ended:
		var headers [][2]string
		for name, values := range ended.Result().Header {
			for _, value := range values {
				headers = append(headers, [2]string{name, value})
			}
		}
		response := reply(map[string]any{"status": ended.Code, "headers": headers}, ended.refusal)
		return map[string]any{"number": ended.number, "reply": response}, ended.Body.Bytes()
	}
}
