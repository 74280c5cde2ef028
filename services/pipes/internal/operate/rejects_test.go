package operate

import (
	"fmt"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/pipes/internal/journal"
)

const rejectsAll = `WHERE '1 / (size(key) - size(key)) > 0'`

// rejectsRun is an Entry's rejects as their Feed gives them back.
func rejectsRun(pipe uuid.UUID, entry journal.Entry) *Run {
	run := &Run{Stamped: batch.Stamped{First: 100, Batch: entry.Outputs[journal.Rejects]}}
	run.Producer = pipe
	return run
}

func TestARejectIsUnchangedButForItsReasonAndCursor(t *testing.T) {
	in := inputOf(5, api.Content{Key: []byte("k"), Payload: []byte("junk"), Metadata: map[string][]byte{"m": {0}}})
	in.Feed = uuid.New()
	entry := apply(t, chainOf(t, `KEY '"other"' SELECT 'payload.n'`), Setting{Pipe: "a.p"}, in)

	require.EqualValues(t, 5, firstTime(entry, journal.Rejects))
	reject := entry.Outputs[journal.Rejects].Content(0)
	require.Contains(t, string(reject.Metadata[api.RejectReason]), "SELECT failed")
	delete(reject.Metadata, api.RejectReason)
	require.Equal(t, api.Content{
		Key: []byte("k"), Payload: []byte("junk"),
		Metadata: map[string][]byte{
			"m": {0}, api.RejectCursor: []byte(in.Position(0).Cursor(in.Feed)),
			api.RejectKindName: []byte("unreadable"), api.RejectPipe: []byte("a.p"),
		},
	}, reject)
}

func TestARejectWithNoRoomForItsReasonFollowsANoteAndIsRetriedAsItCame(t *testing.T) {
	full := map[string][]byte{}
	for n := range api.MaxMetadataEntries {
		full[fmt.Sprint(n)] = yes
	}
	largest := api.Content{Key: []byte("k"), EventTime: new(api.Nanos(1))}
	largest.Payload = make([]byte, api.MaxRecordBytes-batch.FrameBytes(largest))
	marked := map[string][]byte{api.RejectReason: []byte("another Pipe's"), api.RejectNote: yes}
	for name, content := range map[string]api.Content{
		"the most entries":   {Key: []byte("k"), Metadata: full},
		"the largest size":   largest,
		"an earlier's marks": {Key: []byte("k"), Metadata: marked},
	} {
		in, pipe := inputOf(5, content), uuid.New()
		in.Feed = uuid.New()
		entry := apply(t, chainOf(t, rejectsAll), Setting{}, in)
		run := rejectsRun(pipe, entry)
		require.Equal(t, 2, run.Len(), name)
		require.Less(t, len(entry.Encode()), batch.MaxBytes, name)
		require.Equal(t, run.Position(0).Window, run.Position(1).Window, "a note must keep its order with its record")
		require.Contains(t, string(run.Content(0).Metadata[api.RejectReason]), "WHERE failed", name)

		// A retry may go on between the two.
		found := NewRejectsReader(pipe, run.Position(0)).Read(run)
		require.Len(t, found, 1, name)
		require.Equal(t, in.Place(), found[0].Origin(), name)
		step := NewStep(entry.Checkpoint, Setting{})
		chainOf(t, "").Apply(step, found, 0)
		retried := step.Finish()
		out := retried.Outputs[journal.Output].Content(0)
		require.Equal(t, content.Metadata, out.Metadata, name)
		require.Equal(t, len(content.Payload), len(out.Payload), name)
		retried.Counts.LastSkip = ""
		require.Equal(t, api.PipeCounts{Consumed: 1, Used: 1, Written: 1, Retried: 1}, retried.Counts, name)
	}
}

func TestARetryTakesNoRecordThatAnotherWrote(t *testing.T) {
	run := rejectsRun(uuid.New(), apply(t, chainOf(t, rejectsAll), Setting{}, inputsOf("a")...))
	require.Len(t, NewRejectsReader(run.Producer, order.Position{}).Read(run), 1)
	require.Empty(t, NewRejectsReader(uuid.New(), order.Position{}).Read(run))
}

func TestAReasonQuotesNoRowOfAStore(t *testing.T) {
	chain, inputs := chainOf(t, `ENRICH STATESTORE a.s BY KEY SELECT 'number(row.card)'`), inputsOf("{}")
	chain.Plan(inputs)[0] = Lookup{Answered: true, Found: true, Payload: []byte(`{"card":"secret"}`)}
	entry := apply(t, chain, Setting{}, inputs...)
	require.Contains(t, entry.Counts.LastSkip, "SELECT failed")
	require.NotContains(t, string(entry.Encode()), "secret")
}

func TestARetryFindsANewerRecordThatGivesOneOfItsKeys(t *testing.T) {
	otherSource, stranger := uuid.New(), uuid.New()
	for name, c := range map[string]struct {
		from, newerIn uuid.UUID
		newer         string
		want          error
	}{
		"by an item":          {sourceFeed, sourceFeed, `["c","b"]`, errSuperseded},
		"in another source":   {sourceFeed, otherSource, `["a"]`, errSuperseded},
		"of other items":      {sourceFeed, sourceFeed, `["c"]`, nil},
		"where it cannot see": {stranger, sourceFeed, `["c"]`, errMaybeSuperseded},
	} {
		retried := inputOf(100, api.Content{Key: []byte("order-1"), Payload: []byte(`["a","b"]`)})
		retried.Retry = &Retry{Origin: journal.Place{Feed: c.from, Position: order.Position{Stamp: 5}}}
		newer := inputOf(6, api.Content{Key: []byte("order-2"), Payload: []byte(c.newer)})
		newer.Feed = c.newerIn

		chain := chainOf(t, "EACH 'payload' KEY 'item'")
		for _, search := range chain.Rivals([]Input{retried}, [][]uuid.UUID{{sourceFeed, otherSource}}) {
			require.NotContains(t, search.Feeds, stranger)
			search.Meet([]Input{newer})
		}
		require.Equal(t, c.want, retried.Retry.objection, name)
	}
}
