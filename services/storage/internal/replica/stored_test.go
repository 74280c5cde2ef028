package replica

import (
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/whitewater-go/whitewater/internal/dev/storedtest"
	"github.com/whitewater-go/whitewater/services/storage/internal/dedup"
	"github.com/whitewater-go/whitewater/services/storage/internal/entry"
	"github.com/whitewater-go/whitewater/services/storage/internal/progress"
)

func TestStoredJSONKeepsItsEncoding(t *testing.T) {
	storedtest.JSON(t, "descriptor", storedtest.Fill(Descriptor{}))
	storedtest.JSON(t, "lineage", storedtest.Fill(Lineage{}))
	storedtest.JSON(t, "shape", storedtest.Fill(Shape{}))
}

// The dedup.State and the progress.Table are pinned field by field in their own packages.
func TestACheckpointKeepsItsEncoding(t *testing.T) {
	state := storedtest.Fill(State{Conf: &raftpb.ConfState{}})
	state.Dedup = dedup.NewState()
	state.Dedup.Apply(entry.Entry{Kind: entry.Fence, Producer: uuid.UUID{1}, Epoch: 2})
	var empty progress.Table
	table, err := progress.Decode(empty.Encode())
	require.NoError(t, err)
	state.Progress = table
	storedtest.Binary(t, "checkpoint", state, state.Encode(), DecodeState, "State.Progress")
}

func TestACheckpointOfALaterReleaseIsRefused(t *testing.T) {
	_, err := DecodeState([]byte{stateVersion + 1})
	require.ErrorContains(t, err, "run a newer release")
}
