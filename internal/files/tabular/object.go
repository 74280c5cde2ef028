package tabular

import "github.com/segmentio/encoding/json"

// AppendText writes text as a JSON string.
func AppendText(to []byte, text string) []byte { return json.AppendEscape(to, text, 0) }

// AppendName begins a member of a JSON object, of which at least the brace has been written.
func AppendName(object []byte, name string) []byte {
	return append(AppendText(AppendComma(object), name), ':')
}

// AppendComma readies such an object for another member.
func AppendComma(object []byte) []byte {
	if object[len(object)-1] == '{' {
		return object
	}
	return append(object, ',')
}
