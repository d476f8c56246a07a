// Package gate carries the requests of net/http through the host's gate.
//
// Importing it connects http.DefaultTransport, and so http.Get, any http.Client without a transport,
// and any clone of that transport. `skillhost build` imports it for a handler that uses net/http.
//
// A refusal is a *skillhost.Error, which errors.As finds. After the kind "unreachable" nothing was
// sent. After "outcome_unknown" or "timeout", or the end of a context, the request may have arrived.
package gate

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"skillhost/internal/host"
)

func init() {
	if transport, is := http.DefaultTransport.(*http.Transport); is {
		Connect(transport)
	}
}

// Connect sends a transport's requests through the gate, and returns it. One that was made from
// scratch needs this, since there are no sockets. Proxies and TLS are the host's to settle.
//
// It replaces the dialers and not the transport, because libraries count on that being an
// *http.Transport. This also leaves compression and every timeout to net/http.
func Connect(transport *http.Transport) *http.Transport {
	transport.Proxy = nil
	transport.DialContext = dialer("http://", ":80")
	transport.DialTLSContext = dialer("https://", ":443")
	return transport
}

func dialer(scheme, defaultPort string) func(context.Context, string, string) (net.Conn, error) {
	return func(_ context.Context, _, address string) (net.Conn, error) {
		client, server := net.Pipe()
		conn := &connection{Conn: client, closed: make(chan struct{}), served: make(chan struct{})}
		go func() {
			defer close(conn.served)
			defer server.Close()
			origin := scheme + strings.TrimSuffix(address, defaultPort)
			if err := serve(server, origin, conn.closed); err != nil {
				conn.failure.Store(&err)
			}
		}()
		return conn, nil
	}
}

// connection is the transport's end of a pipe that carries one request. net/http repeats requests
// only on connections that it has used before, so it never sends one twice.
type connection struct {
	net.Conn
	failure  atomic.Pointer[error]
	isClosed atomic.Bool
	closed   chan struct{}
	served   chan struct{}
}

func (c *connection) Read(buffer []byte) (int, error) {
	size, err := c.Conn.Read(buffer)
	if failure := c.failure.Load(); err != nil && failure != nil {
		err = *failure
	}
	return size, err
}

// Close is how the transport gives up on a request. It waits until the host has heard of that, or
// the call could end without the request in its recording.
func (c *connection) Close() error {
	if !c.isClosed.Swap(true) {
		close(c.closed)
	}
	err := c.Conn.Close()
	<-c.served
	return err
}

func serve(conn net.Conn, origin string, abandoned <-chan struct{}) error {
	request, err := http.ReadRequest(bufio.NewReader(conn))
	if err != nil {
		return err
	}
	body, err := io.ReadAll(request.Body)
	if err != nil {
		return err
	}
	reply := send(host.Fields{
		"method":           request.Method,
		"url":              origin + request.URL.RequestURI(),
		"headers":          pairs(request.Header),
		"follow_redirects": false,
	}, body, abandoned)
	if reply.err != nil {
		return reply.err
	}

	response := http.Response{
		ProtoMajor: 1, ProtoMinor: 1, Close: true, Request: request,
		StatusCode:    reply.Status,
		Header:        http.Header{},
		Body:          io.NopCloser(bytes.NewReader(reply.body)),
		ContentLength: int64(len(reply.body)),
	}
	for _, pair := range reply.Headers {
		response.Header.Add(pair[0], pair[1])
	}
	if request.Method == http.MethodHead {
		response.ContentLength = declaredLength(response.Header)
	}
	writer := bufio.NewWriter(conn)
	if err := response.Write(writer); err != nil {
		return err
	}
	return writer.Flush()
}

// pairs are sorted, so that the same request is always recorded alike.
func pairs(header http.Header) [][2]string {
	var pairs [][2]string
	for name, values := range header {
		for _, value := range values {
			pairs = append(pairs, [2]string{name, value})
		}
	}
	slices.SortStableFunc(pairs, func(a, b [2]string) int { return strings.Compare(a[0], b[0]) })
	return pairs
}

func declaredLength(header http.Header) int64 {
	length, err := strconv.ParseInt(header.Get("Content-Length"), 10, 64)
	if err != nil {
		return -1
	}
	return length
}
