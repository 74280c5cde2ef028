package operate

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/wcl"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/pipes/internal/journal"
)

func chainOf(t testing.TB, clauses string) *Chain {
	commands, err := wcl.Parse("CREATE PIPE a.p FROM FEED a.f TO FEED a.out " + clauses)
	require.NoError(t, err)
	require.NoError(t, commands[0].Validate())
	chain, err := NewChain(commands[0].(api.DefinePipe).Operation.WithDefaults(), false)
	require.NoError(t, err)
	return chain
}

// apply makes a first Entry, whose counts must add up.
func apply(t testing.TB, chain *Chain, setting Setting, inputs ...Input) journal.Entry {
	step := NewStep(journal.Checkpoint{}, setting)
	chain.Apply(step, inputs, 0)
	entry := step.Finish()
	c := entry.Counts
	require.Equal(t, c.Consumed, c.Used+c.Filtered+c.Missed+c.Rejected)
	return entry
}

func inputsOf(payloads ...string) (inputs []Input) {
	for i, payload := range payloads {
		inputs = append(inputs, event(int64(i+1), 7, payload))
	}
	return inputs
}

func payloadsOf(records batch.Batch) (payloads []string) {
	for i := range records.Len() {
		payloads = append(payloads, string(records.Content(i).Payload))
	}
	return payloads
}

func TestForwardAccountsForEveryRecord(t *testing.T) {
	forbidThree := func(_ journal.Outlet, content api.Content) error {
		if string(content.Payload) == "3" {
			return api.Errorf(api.SchemaViolation, "the schema forbids 3")
		}
		return nil
	}
	inputs := inputsOf(`{"n":1}`, `{"n":2}`, `not JSON`, `{"n":3}`, `{"n":4}`)
	entry := apply(t, chainOf(t, `WHERE 'payload.n > 1' SELECT 'payload.n'`), Setting{Admit: forbidThree}, inputs...)

	require.Equal(t, []string{"2", "4"}, payloadsOf(entry.Outputs[journal.Output]))
	require.Equal(t, []string{"not JSON", `{"n":3}`}, payloadsOf(entry.Outputs[journal.Rejects]))
	require.EqualValues(t, 7, batch.Stamped{Batch: entry.Outputs[journal.Output]}.EventTime(0))
	require.Equal(t, inputs[4].Place(), entry.Reached)
	require.Contains(t, entry.Counts.LastSkip, "the schema forbids 3")
	entry.Counts.LastSkip = ""
	want := api.PipeCounts{
		Consumed: 5, Used: 2, Filtered: 1, Rejected: 2, Unreadable: 1, Refused: 1, Written: 2, Retryable: 2,
	}
	require.Equal(t, want, entry.Counts)
}

func TestAnOversizedOutputGetsAStepOfItsOwn(t *testing.T) {
	inputs := inputsOf("small", string(make([]byte, maxStepBytes+1)), "small")
	for i := range inputs {
		require.Equal(t, 1, apply(t, chainOf(t, ""), Setting{}, inputs[i:]...).Inputs)
	}
}

func TestEnrichFollowsItsMissPolicy(t *testing.T) {
	const hit, miss = `{"id":1}`, `{"id":2}`
	for policy, want := range map[string][journal.Outlets][]string{
		"FORWARD":          {journal.Output: {hit, miss}},
		"DROP":             {journal.Output: {hit}},
		"QUARANTINE a.bad": {journal.Output: {hit}, journal.Quarantine: {miss}},
	} {
		chain, inputs := chainOf(t, "ENRICH STATESTORE a.s BY JSON id MISS "+policy), inputsOf(hit, miss)
		lookups := chain.Plan(inputs)
		lookups[0] = Lookup{Answered: true, Found: true, Payload: []byte("row"), Sequence: 9}
		lookups[1] = Lookup{Answered: true, Sequence: 9}

		entry := apply(t, chain, Setting{}, inputs...)
		for outlet := range journal.Outlets {
			require.Equal(t, want[outlet], payloadsOf(entry.Outputs[outlet]), policy)
		}
		require.EqualValues(t, len(want[journal.Output]), entry.Counts.Used, policy)
		require.EqualValues(t, 1, entry.Counts.Missed+entry.Counts.Unmatched, policy)
		require.Equal(t, map[string][]byte{
			api.EnrichMatched: []byte("true"), api.EnrichPayload: []byte("row"), api.EnrichSequence: []byte("9"),
		}, entry.Outputs[journal.Output].Content(0).Metadata)
	}
}

func TestEnrichLosesNoRecordThatIsNotJSON(t *testing.T) {
	for policy, outlet := range map[string]journal.Outlet{
		"FORWARD": journal.Output, "QUARANTINE a.bad": journal.Quarantine, "DROP": journal.Rejects,
	} {
		chain, inputs := chainOf(t, "ENRICH STATESTORE a.s BY JSON id MISS "+policy), inputsOf("junk")
		require.Empty(t, chain.Plan(inputs))
		require.Equal(t, []string{"junk"}, payloadsOf(apply(t, chain, Setting{}, inputs...).Outputs[outlet]), policy)
	}
}

func TestEnrichAsksOnceForAValueAndStopsAtTheFirstUnanswered(t *testing.T) {
	chain := chainOf(t, "ENRICH STATESTORE a.s BY JSON id MISS FORWARD")
	inputs := inputsOf(`{"id":1}`, `{}`, `{"id":1.0}`, `{"id":2}`, `{"id":1}`)
	lookups := chain.Plan(inputs)
	require.Len(t, lookups, 2)

	lookups[0].Answered = true
	require.Equal(t, 3, apply(t, chain, Setting{}, inputs...).Inputs)
}

func TestEnrichBoundsTheLookupsOfAStep(t *testing.T) {
	var payloads []string
	for id := range maxLookups + 1 {
		payloads = append(payloads, fmt.Sprintf(`{"id":%d}`, id))
	}
	require.Len(t, chainOf(t, "ENRICH STATESTORE a.s BY JSON id").Plan(inputsOf(payloads...)), maxLookups)
}

func TestEnrichRejectsARecordWhoseRowDoesNotFit(t *testing.T) {
	for _, policy := range []string{"FORWARD", "DROP"} {
		chain := chainOf(t, "ENRICH STATESTORE a.s BY JSON id MISS "+policy+" WHERE 'payload.wanted'")
		inputs := inputsOf(`{"id":1,"wanted":true}`, `{"id":1,"wanted":false}`)
		chain.Plan(inputs)[0] = Lookup{Answered: true, Unfit: true}
		entry := apply(t, chain, Setting{}, inputs...)
		require.Equal(t, []string{`{"id":1,"wanted":true}`}, payloadsOf(entry.Outputs[journal.Rejects]), policy)
		require.EqualValues(t, 1, entry.Counts.Filtered, policy)
	}
}
