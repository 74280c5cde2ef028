package entry

import (
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/whitewater-go/whitewater/internal/dev/storedtest"
	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/pkg/api"
)

func TestAChangeKeepsItsEncoding(t *testing.T) {
	storedtest.JSON(t, "change", storedtest.Fill(Change{}))
}

// Each kind stores the common header, and only some of the other fields.
func TestEachKindOfEntryKeepsItsEncoding(t *testing.T) {
	var builder batch.Builder
	content := api.Content{Key: []byte("key"), Payload: []byte("payload")}
	builder.Add(batch.Record{RequestID: uuid.UUID{1}, Content: content}, 0)
	records := builder.Finish()
	holder := uuid.UUID{2}
	kinds := map[string]Entry{
		"writer-records":   {Kind: WriterRecords, Batch: records},
		"session-records":  {Kind: SessionRecords, Batch: records},
		"producer-records": {Kind: ProducerRecords, Batch: records},
		"ceiling":          {Kind: Ceiling},
		"fence":            {Kind: Fence},
		"named-claim":      {Kind: NamedClaim, Holder: holder},
		"anonymous-claim":  {Kind: AnonymousClaim, Holder: holder},
		"seal":             {Kind: Seal},
		"reshape":          {Kind: Reshape, Change: &Change{Settle: 3}},
		"progress":         {Kind: Progress, Command: []byte("command")},
		"unnamed-records":  {Kind: UnnamedRecords, Date: 4, Batch: records},
		"claim":            {Kind: Claim, Holder: holder},
		"keep":             {Kind: Keep},
		"forget":           {Kind: Forget, Date: 4},
	}
	parse := func(data []byte) (Entry, error) { return Parse(&raftpb.Entry{Data: data}) }
	for name, e := range kinds {
		e.Stamp = 5
		e.Producer = uuid.UUID{6}
		e.Epoch = 7
		e.Base = 8
		e.Acked = 9
		e.Before = Totals{Records: 10, Bytes: 1100}
		e.Trace = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
		storedtest.Binary(t, name, e, e.Append(nil), parse,
			"Entry.Date", "Entry.Holder", "Entry.Batch", "Entry.Change", "Entry.Command",
			"Change.Succeed", "Change.Offer", "Change.Decline", "Change.Expire")
	}

	_, err := parse(Entry{Kind: Kind(len(kinds) + 1)}.Append(nil))
	require.ErrorContains(t, err, "run a newer release", "a new kind needs a golden file")
}

func TestAnElectionKeepsItsEncoding(t *testing.T) {
	raw := &raftpb.Entry{Data: storedtest.Bytes(t, "election", Election(0x0102030405060708))}
	require.True(t, IsElection(raw))
	require.EqualValues(t, 0x0102030405060708, TagOf(raw))

	firstRelease := &raftpb.Entry{}
	require.True(t, IsElection(firstRelease))
	require.Zero(t, TagOf(firstRelease))
}
