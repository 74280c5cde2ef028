package consensus

import (
	"log/slog"
	"testing"

	"github.com/google/uuid"
	"github.com/hashicorp/raft"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/dev/storedtest"
	"github.com/whitewater-go/whitewater/internal/disk"
	"github.com/whitewater-go/whitewater/internal/format/wire"
	"github.com/whitewater-go/whitewater/internal/process"
	"github.com/whitewater-go/whitewater/services/control/internal/command"
	"github.com/whitewater-go/whitewater/services/control/internal/membership"
)

func TestTheStoresJSONRowsKeepTheirEncoding(t *testing.T) {
	storedtest.JSON(t, "runs", storedtest.Fill([]membership.Run{}))
	storedtest.JSON(t, "peers", storedtest.Fill([]peerMark{}))
	storedtest.JSON(t, "agreed", storedtest.Fill(command.Point{}))
}

func TestTheStoreKeepsItsKeysAndRows(t *testing.T) {
	log := slog.New(slog.DiscardHandler)
	dir, err := disk.Lock(t.TempDir(), log)
	require.NoError(t, err)
	defer dir.Unlock()
	f, err := openFiles(Config{Config: process.Config{Log: log}, Dir: dir, Failed: func(error) {}})
	require.NoError(t, err)
	s := f.store
	defer func() { require.NoError(t, s.db.Close()) }()

	s.run = uuid.UUID{1}
	s.marks.recordPeer("b/1", membership.Mark{Run: uuid.UUID{2}, Write: 3})
	s.marks.agree(command.Point{Line: uuid.UUID{4}, Index: 5, Change: 6})
	entry := raft.Log{Index: 7, Term: 8, Type: raft.LogBarrier, Extensions: []byte("span"), Data: []byte("data")}
	require.NoError(t, s.StoreLog(&entry))
	require.NoError(t, s.Set(metaCopyName(9), encodeMeta(8, groupOf("a/1"), 1)))
	require.NoError(t, s.SetUint64(snapshotIndexName, 9))

	var rows wire.Encoder
	for _, prefix := range []byte("ablprsw") {
		require.NoError(t, s.db.Walk([]byte{prefix}, func(key, value []byte) error {
			rows = rows.Blob(key).Blob(value)
			return nil
		}))
	}
	storedtest.Bytes(t, "rows", rows)
}
