// Package protobuf is the codec for Protocol Buffers.
package protobuf

import (
	"google.golang.org/protobuf/proto"

	"github.com/whitewater-go/whitewater/pkg/client/codec"
)

// Codec encodes a generated message type, given as a pointer:
//
//	protobuf.Codec[*shoppb.Order]()
//
// Map entries are sorted, but protobuf promises the same bytes only within one
// build of a program, so prefer another codec for keys.
func Codec[M proto.Message]() codec.Codec[M] {
	var none M
	kind := none.ProtoReflect().Type()
	return codec.New(
		func(message M) ([]byte, error) { return proto.MarshalOptions{Deterministic: true}.Marshal(message) },
		func(data []byte) (M, error) {
			message := kind.New().Interface().(M)
			return message, proto.Unmarshal(data, message)
		})
}
