package stream

import (
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/dev/storedtest"
)

// SDKs in other languages depend on these frames.
func TestFramesKeepTheirEncoding(t *testing.T) {
	send := storedtest.Fill(Send{Batch: batchOf("a", "abc")})
	storedtest.Binary(t, "dated-send", send, send.Frame().Body(), ParseDatedSend)
	send.Date = 0
	storedtest.Binary(t, "send", send, send.Frame().Body(), ParseSend, "Send.Date")
	ack := storedtest.Fill(Ack{})
	storedtest.Binary(t, "ack", ack, ack.Frame().Body(), ParseAck)
}

// Storage keeps a producer's offsets under its id.
func TestProducerIDsNeverChange(t *testing.T) {
	id := uuid.MustParse("11111111-2222-3333-4444-555555555555")
	named := NamedProducer(id, "till")
	unnamed := UnnamedProducer(id, 1_800_000_000_000_000_000)
	storedtest.JSON(t, "producers", []uuid.UUID{named, unnamed})

	ofRole := RoleProducer(id, uuid.UUID{1}, "till")
	storedtest.JSON(t, "role-producer", ofRole)

	require.True(t, IsNamed(ofRole))
	require.False(t, IsOfAnyRole(named))
	require.True(t, IsNamed(named))
	opened, ok := OpenedAt(unnamed)
	require.True(t, ok)
	require.EqualValues(t, 1_800_000_000_000_000_000, opened)
}
