//go:build !wasip1

package host

import "sync/atomic"

// Fake stands in for the imports during a test.
var Fake atomic.Pointer[func(json, body []byte) []byte]

func exchange(json, body []byte) []byte {
	if fake := Fake.Load(); fake != nil {
		return (*fake)(json, body)
	}
	return []byte(`{"error": {"kind": "unavailable", "message": "no host; call skillhosttest.New"}}`)
}
