package command

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// replay applies a log in which each letter is a change by the leader of that name. A dot is one of Raft's own
// entries, and a dash is a change by a release that named no leader.
func replay(log string) (m Machine) {
	for i, letter := range log {
		create := api.Tagged{Command: api.CreateDomain{Name: fmt.Sprint("d", i)}}
		entry := Entry{Statement: &Statement{
			Key: Key{RequestID: uuid.New()}, Proposal: catalog.Proposal{Command: create, Seed: uuid.New()},
		}}
		if letter != '-' {
			entry.Leader = uuid.UUID{byte(letter)}
		}
		if letter != '.' {
			m.ApplyAt(uint64(i+1), entry)
		}
	}
	return m
}

func TestAHistoryHoldsItsOwnPastAndNoOther(t *testing.T) {
	var encoded bytes.Buffer
	original := replay("--aa.bbb.cc")
	require.NoError(t, original.Snapshot().Encode(&encoded))
	leader, err := Restore(encoded.Bytes())
	require.NoError(t, err)

	for log, held := range map[string]bool{
		"": true, "-": true, "--a": true, "--aa.bb": true, "--aa.bbb.cc": true,
		"---": false, "--aaa": false, "--aa.x": false, "--aa.bbb.ccc": false,
		// Raft has taken another history's entries for the leader's, or passed some over.
		"--aa.xxx.c": false, "--aa..bb": false, "--aa.bb..c": false,
	} {
		other := replay(log)
		require.Equal(t, held, leader.Lineage.Holds(other.Lineage.Now), "a voter at %q", log)
		mirror := Point{Line: other.Catalog.Line, Change: other.Catalog.Change}
		require.Equal(t, held, leader.Lineage.Holds(mirror), "a mirror at %q", log)
	}
}

func TestALineageIsBoundedAndAccusesNobodyWhoWasLongAway(t *testing.T) {
	long := replay(string(bytes.Repeat([]byte("ab"), maxLines)))
	require.Len(t, long.Lineage.Ends, maxLines)
	require.True(t, long.Lineage.Holds(replay("ab").Lineage.Now))
	require.False(t, long.Lineage.Holds(Point{Line: uuid.New(), Change: long.Catalog.Change}))
}
