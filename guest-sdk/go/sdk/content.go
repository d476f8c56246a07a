package skillhost

import (
	"encoding/base64"
	"net/url"
)

// Block is one item of a result. A skill or a tool with `returns: content` returns a slice of them.
type Block map[string]any

// Text makes a block of text.
func Text(text string) Block {
	return Block{"type": "text", "text": text}
}

// Image makes a block of a picture, such as an image/png.
func Image(data []byte, mimeType string) Block {
	return Block{"type": "image", "data": encoded(data), "mimeType": mimeType}
}

// Audio makes a block of sound, such as an audio/wav.
func Audio(data []byte, mimeType string) Block {
	return Block{"type": "audio", "data": encoded(data), "mimeType": mimeType}
}

// File makes an embedded resource, whose URI is made from its name.
func File(name string, data []byte, mimeType string) Block {
	uri := "file:///" + url.PathEscape(name)
	resource := map[string]any{"uri": uri, "mimeType": mimeType, "blob": encoded(data)}
	return Block{"type": "resource", "resource": resource}
}

// Left to encoding/json, a nil slice would be null.
func encoded(data []byte) string {
	return base64.StdEncoding.EncodeToString(data)
}
