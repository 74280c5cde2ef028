package dedup

import (
	"reflect"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/dev/storedtest"
	"github.com/whitewater-go/whitewater/internal/format/stream"
	"github.com/whitewater-go/whitewater/internal/format/wire"
)

// Each table has one row, since rows are written in a map's order.
func TestAStateKeepsItsEncoding(t *testing.T) {
	var twoWindows marks
	twoWindows.set(3, 300)
	twoWindows.set(200, 301)
	named := producer{epoch: 10, holder: uuid.UUID{11}, acked: 12, marks: twoWindows}
	pipe := producer{epoch: 14, holder: uuid.UUID{15}, acked: 16, marks: twoWindows}
	unnamed := producer{epoch: stream.FirstEpoch, acked: 18, marks: twoWindows, usedAt: 19, knownSince: 20, kept: true}
	m := State{
		writers:         map[uuid.UUID]writer{{1}: {floor: 2, last: 3, droppedAt: 4}},
		sessions:        map[sessionKey]session{{id: uuid.UUID{5}, epoch: 6}: {last: 7, usedAt: 8}},
		named:           producers{{9}: &named},
		pipes:           producers{{13}: &pipe},
		unnamed:         producers{{17}: &unnamed},
		forgottenBefore: 21,
	}
	storedtest.Binary(t, "state", m, m.Append(nil), func(stored []byte) (State, error) {
		d := wire.Decode(stored)
		decoded := DecodeState(&d)
		return decoded, d.Finish()
	})

	// storedtest sees only exported fields, so a new one is noticed here.
	for structType, fields := range map[reflect.Type]int{
		reflect.TypeFor[State]():    6,
		reflect.TypeFor[writer]():   3,
		reflect.TypeFor[session]():  2,
		reflect.TypeFor[producer](): 7,
	} {
		require.Equal(t, fields, structType.NumField(), "set every field of %s above", structType)
	}
}

// Fingerprints are stored with request ids. With another function, every retry would pass for a conflict.
func TestAFingerprintKeepsItsValue(t *testing.T) {
	storedtest.Bytes(t, "fingerprint", wire.Encoder{}.U64(fingerprint(uuid.UUID{1}, []byte("body"))))
}
