package dedup

import (
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/storage/internal/entry"
)

func TestAnAppendByANameThatTheFeedHasLeftIsRefused(t *testing.T) {
	m, left := NewState(), uuid.UUID{1}
	m.Apply(entry.Entry{Kind: entry.Fence, Producer: left, Epoch: 1})
	_, err := m.admit(storagerpc.Append{Origin: storagerpc.FromSession, Attachment: left}, order.AllWindows())
	require.ErrorIs(t, err, api.NotFound)
	_, err = m.admit(storagerpc.Append{Origin: storagerpc.FromSession, Attachment: uuid.UUID{2}}, order.AllWindows())
	require.NoError(t, err)
}
