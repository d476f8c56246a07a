package host

import "unsafe"

//go:wasmimport skillhost send
func send(json unsafe.Pointer, jsonSize uint32, body unsafe.Pointer, bodySize uint32) uint32

//go:wasmimport skillhost receive
func receive(buffer unsafe.Pointer)

// No other goroutine can come between the two imports, since nothing here blocks.
func exchange(json, body []byte) []byte {
	reply := make([]byte, send(address(json), uint32(len(json)), address(body), uint32(len(body))))
	receive(address(reply))
	return reply
}

func address(bytes []byte) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(bytes)) }
