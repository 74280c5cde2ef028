package operate

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/wcl"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/pipes/internal/journal"
)

var firstFeed, secondFeed = uuid.UUID{1}, uuid.UUID{2}

// roughRun runs a Pipe as a runner would, in Steps of any size, between which it may restart or compact its journal.
type roughRun struct {
	t       *testing.T
	random  *rand.Rand
	command api.DefinePipe
	chain   *Chain
	at      journal.Checkpoint
	journal [][]journal.Change
	written [journal.Outlets][]api.Content
	table   map[string]string
	// retried counts the rejects that have been retried.
	retried int
}

func newRoughRun(t *testing.T, seed uint64, definition string) *roughRun {
	r := &roughRun{t: t, random: rand.New(rand.NewPCG(seed, 0)), table: map[string]string{}}
	r.define(definition)
	return r
}

func (r *roughRun) define(definition string) {
	commands, err := wcl.Parse("CREATE PIPE a.p " + definition)
	require.NoError(r.t, err)
	require.NoError(r.t, commands[0].Validate())
	r.command = commands[0].(api.DefinePipe)
	r.restart()
}

func (r *roughRun) restart() {
	build := NewChain
	if r.command.Store != "" {
		build = NewStoreChain
	}
	var err error
	r.chain, err = build(r.command.Operation.WithDefaults(), r.command.EmitFeed != "")
	require.NoError(r.t, err)
	for _, changes := range r.journal {
		require.NoError(r.t, r.chain.Restore(changes))
	}
}

// work uses the Inputs up, and lets time pass until closed.
func (r *roughRun) work(inputs []Input, closed order.Stamp) {
	for more := true; more; more = len(inputs) > 0 || r.chain.Due(r.at.Time) <= max(closed, r.at.Time.Clock) {
		page, through := inputs, closed
		if len(page) > 1 && r.random.IntN(2) == 0 {
			page, through = page[:1+r.random.IntN(len(page)-1)], 0
		}
		inputs = inputs[r.step(page, through):]
		switch r.random.IntN(12) {
		case 0:
			r.restart()
		case 1:
			r.journal = slices.AppendSeq(slices.Clone(r.journal[len(r.journal)-1:]), r.chain.Snapshot())
		}
	}
}

// step returns how many Inputs it has used.
func (r *roughRun) step(inputs []Input, closed order.Stamp) int {
	setting := Setting{Joined: secondFeed, PlainStore: true}
	if r.command.Store == "" {
		setting.Sources = []uuid.UUID{firstFeed}
	}
	s := NewStep(r.at, setting)
	if r.random.IntN(2) == 0 {
		s.items = maxStepItems - 1 - r.random.IntN(6)
	}
	r.chain.Apply(s, inputs, closed)
	entry, err := journal.Decode(s.Finish().Encode())
	require.NoError(r.t, err)
	c := entry.Counts
	require.Equal(r.t, c.Consumed, c.Used+c.Filtered+c.Missed+c.Rejected)
	require.LessOrEqual(r.t, max(c.Used, c.Filtered, c.Missed, c.Rejected), c.Consumed)
	r.at = entry.Checkpoint
	r.journal = append(r.journal, entry.Changes)
	for outlet, records := range entry.Outputs {
		for i := range records.Len() {
			r.written[outlet] = append(r.written[outlet], records.Content(i))
		}
	}
	for _, row := range entry.Rows {
		r.table[string(row.Key)] = string(row.Payload)
		if row.Delete {
			delete(r.table, string(row.Key))
		}
	}
	return entry.Inputs
}

// retry sends the rejects through again.
func (r *roughRun) retry() {
	var inputs []Input
	reader := NewRejectsReader(uuid.Nil, order.Position{})
	for ; r.retried < len(r.written[journal.Rejects]); r.retried++ {
		reject := batchOfOne(r.written[journal.Rejects][r.retried])
		run := &Run{Stamped: batch.Stamped{First: order.Stamp(r.retried + 1), Batch: reject}}
		inputs = append(inputs, reader.Read(run)...)
	}
	r.work(inputs, 0)
}

func (r *roughRun) payloads(outlet journal.Outlet) []string {
	payloads := []string{}
	for _, record := range r.written[outlet] {
		payloads = append(payloads, string(record.Payload))
	}
	return payloads
}

// arriving is a record of a Feed that has no event time but in its payload.
func arriving(feed uuid.UUID, ingest order.Stamp, payload string) Input {
	record := batchOfOne(api.Content{Key: []byte("k"), Payload: []byte(payload)})
	return Input{Run: &Run{Feed: feed, Stamped: batch.Stamped{First: ingest, Batch: record}}}
}
