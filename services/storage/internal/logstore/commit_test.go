package logstore

import (
	"bytes"
	"log/slog"
	"testing"

	"github.com/stretchr/testify/require"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/whitewater-go/whitewater/internal/disk"
	"github.com/whitewater-go/whitewater/internal/disk/kv"
	"github.com/whitewater-go/whitewater/services/storage/internal/replica"
)

func TestEntriesGoToASegmentWhenTheyAreLargeOrComeInBulk(t *testing.T) {
	logs := []struct {
		sizes     []int
		inSegment []bool
	}{
		{[]int{1000, 10, 1000}, []bool{false, false, false}},
		{[]int{1000, 5000}, []bool{false, true}},
		{[]int{3000, 10, 3000, 3000}, []bool{true, false, true, true}},
		{[]int{1000, 300_000, 1000, 60_000}, []bool{true, true, true, true}},
	}
	dataOf := func(log, at int) []byte { return bytes.Repeat([]byte{byte(16*log + at)}, logs[log].sizes[at]) }
	var writes []replica.Write
	for log := range logs {
		for at := range logs[log].sizes {
			entry := &raftpb.Entry{Index: new(uint64(at + 1)), Term: new(uint64(1)), Data: dataOf(log, at)}
			writes = append(writes, replica.Write{Log: replica.LogID{byte(log)}, Entries: []*raftpb.Entry{entry}})
		}
	}
	root := t.TempDir()
	with := func(use func(*Store)) {
		require.NoError(t, disk.Use(t.Context(), root, slog.New(slog.DiscardHandler), func(dir *disk.Dir) error {
			var s *Store
			require.NoError(t, dir.Open(func(fresh bool) (err error) {
				s, err = Open(kv.OnDisk(dir), fresh)
				return err
			}))
			use(s)
			return s.Close()
		}))
	}
	check := func(s *Store) {
		for log := range logs {
			for at, want := range logs[log].inSegment {
				id, index := replica.LogID{byte(log)}, uint64(at+1)
				entries, err := s.Entries(id, index, index, 1)
				require.NoError(t, err)
				require.Equal(t, dataOf(log, at), entries[0].GetData())
				row, err := s.db.Get(entryKey(id, index), nil)
				require.NoError(t, err)
				_, extent := parseRow(index, row)
				require.Equal(t, want, extent.Length > 0, "entry %d of log %d", at, log)
			}
		}
	}
	with(func(s *Store) {
		require.NoError(t, s.Commit(writes))
		check(s)
	})
	with(check)
}
