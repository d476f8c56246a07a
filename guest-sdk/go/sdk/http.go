//go:build skillhost_http

package skillhost

// `skillhost build` sets the tag for a handler that uses net/http.
import _ "skillhost/gate"
