// Package codec turns typed keys and values into a record's bytes, and back.
//
// The bytes are the format's own, with no envelope, so programs in any language
// can read them. Protobuf and Avro are in packages of their own, so that only
// their users depend on their libraries.
package codec

import (
	"bytes"
	"encoding/json"
)

// Codec encodes values of one type. It must be safe for concurrent use.
//
// Keys are compared as bytes, so a Codec for keys must always give equal values
// the same encoding.
type Codec[T any] interface {
	Encode(value T) ([]byte, error)
	// Decode may keep data, which is never reused.
	Decode(data []byte) (T, error)
}

// New makes a Codec of two functions.
func New[T any](encode func(T) ([]byte, error), decode func([]byte) (T, error)) Codec[T] {
	return funcs[T]{encode, decode}
}

type funcs[T any] struct {
	encode func(T) ([]byte, error)
	decode func([]byte) (T, error)
}

func (f funcs[T]) Encode(value T) ([]byte, error) { return f.encode(value) }
func (f funcs[T]) Decode(data []byte) (T, error)  { return f.decode(data) }

// Bytes passes bytes through, without copying them.
func Bytes() Codec[[]byte] {
	same := func(data []byte) ([]byte, error) { return data, nil }
	return New(same, same)
}

// String is a string's own bytes.
func String() Codec[string] {
	return New(
		func(text string) ([]byte, error) { return []byte(text), nil },
		func(data []byte) (string, error) { return string(data), nil })
}

// JSON uses encoding/json. It leaves <, > and & unescaped, as other languages do,
// so that a key has the same bytes whichever of them wrote it.
func JSON[T any]() Codec[T] {
	return New(
		func(value T) ([]byte, error) {
			var text bytes.Buffer
			encoder := json.NewEncoder(&text)
			encoder.SetEscapeHTML(false)
			err := encoder.Encode(value)
			return bytes.TrimSuffix(text.Bytes(), []byte("\n")), err
		},
		func(data []byte) (value T, err error) {
			err = json.Unmarshal(data, &value)
			return value, err
		})
}
