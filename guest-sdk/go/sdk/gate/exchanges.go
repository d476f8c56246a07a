package gate

import (
	"net"
	"runtime"
	"sync"
	"time"

	"skillhost/internal/host"
)

// A wait for the host stops every goroutine, and Go does not tell when its next timer is due. So a
// wait lasts a sixteenth of the time since anything happened, within these bounds. Fixed short
// waits would fill the call's recording with readings of the clock.
const (
	minPatience = 2 * time.Millisecond
	maxPatience = 200 * time.Millisecond
)

type response struct {
	Status  int
	Headers [][2]string
	body    []byte
	err     error
}

// The requests that are under way, by number.
var exchanges struct {
	sync.Mutex
	waiting    map[uint32]chan<- response
	lastChange time.Time
}

// send lets other goroutines run while it waits, so their requests overlap with this one.
func send(head host.Fields, body []byte, abandoned <-chan struct{}) response {
	answered := make(chan response, 1)
	number, err := start(head, body, answered)
	if err != nil {
		return response{err: err}
	}
	select {
	case reply := <-answered:
		return reply
	case <-abandoned:
		settle(number, response{})
		_, _ = host.Ask[any]("http.cancel", host.Fields{"number": number})
		return response{err: net.ErrClosed}
	}
}

func start(head host.Fields, body []byte, answered chan<- response) (uint32, error) {
	exchanges.Lock()
	defer exchanges.Unlock()
	number, _, err := host.Exchange[uint32]("http.start", head, body)
	if err != nil {
		return 0, err
	}
	if exchanges.waiting == nil {
		exchanges.waiting = map[uint32]chan<- response{}
		go pump()
	}
	exchanges.waiting[number], exchanges.lastChange = answered, time.Now()
	return number, nil
}

func settle(number uint32, reply response) {
	exchanges.Lock()
	defer exchanges.Unlock()
	if answered, found := exchanges.waiting[number]; found {
		answered <- reply
		delete(exchanges.waiting, number)
		exchanges.lastChange = time.Now()
	}
}

// pump hands out replies until no request is under way.
func pump() {
	for {
		runtime.Gosched()
		patience, isBusy := nextWait()
		if !isBusy {
			return
		}
		if number, reply := next(patience); reply != nil {
			settle(number, *reply)
		}
	}
}

func nextWait() (patience time.Duration, isBusy bool) {
	exchanges.Lock()
	defer exchanges.Unlock()
	if len(exchanges.waiting) == 0 {
		exchanges.waiting = nil
		return 0, false
	}
	return min(max(time.Since(exchanges.lastChange)/16, minPatience), maxPatience), true
}

func next(patience time.Duration) (uint32, *response) {
	ended, body, err := host.Exchange[*struct {
		Number uint32
		Reply  host.Reply[response]
	}]("http.next", host.Fields{"patience_ns": patience}, nil)
	if err != nil || ended == nil {
		return 0, nil
	}
	if ended.Reply.Error != nil {
		return ended.Number, &response{err: ended.Reply.Error}
	}
	ended.Reply.OK.body = body
	return ended.Number, &ended.Reply.OK
}
