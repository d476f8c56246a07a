package gate

import (
	"context"
	"errors"
	"net"
)

// A transport that was never connected starts by looking up a name. Go would blame a name server.
func init() {
	net.DefaultResolver.Dial = func(context.Context, string, string) (net.Conn, error) {
		return nil, errors.New("a skill has no sockets; use http.DefaultTransport, " +
			"or pass this transport to Connect in skillhost/gate")
	}
}
