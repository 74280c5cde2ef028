package operate

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/value/expr"
	"github.com/whitewater-go/whitewater/internal/wcl"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/pipes/internal/journal"
)

func operationOf(t *testing.T, clauses string) (api.Operation, expr.Rules) {
	commands, err := wcl.Parse("CREATE PIPE a.p FROM FEED a.f TO FEED a.out " + clauses)
	require.NoError(t, err)
	op := commands[0].(api.DefinePipe).Operation.WithDefaults()
	rules, err := expr.Compile(op)
	require.NoError(t, err)
	return op, rules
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
	_, rules := operationOf(t, `WHERE 'payload.n > 1' SELECT 'payload.n'`)
	step := NewStep(journal.Checkpoint{}, func(_ journal.Outlet, content api.Content) error {
		if string(content.Payload) == "3" {
			return errors.New("the schema forbids 3")
		}
		return nil
	})
	inputs := inputsOf(`{"n":1}`, `{"n":2}`, `not JSON`, `{"n":3}`, `{"n":4}`)
	Forward(step, rules, inputs)

	entry := step.Finish()
	require.Equal(t, []string{"2", "4"}, payloadsOf(entry.Outputs[journal.Output]))
	require.EqualValues(t, 7, batch.Stamped{Batch: entry.Outputs[journal.Output]}.EventTime(0))
	require.Equal(t, inputs[4].Place(), entry.Reached)
	require.Contains(t, entry.Counts.LastSkip, "the schema forbids 3")
	entry.Counts.LastSkip = ""
	require.Equal(t, api.PipeCounts{Consumed: 5, Written: 2, Filtered: 1, Unreadable: 1, Refused: 1}, entry.Counts)
}

func TestAnOversizedOutputGetsAStepOfItsOwn(t *testing.T) {
	inputs := inputsOf("small", string(make([]byte, maxStepBytes+1)), "small")
	for range 3 {
		step := NewStep(journal.Checkpoint{}, nil)
		Forward(step, expr.Rules{}, inputs)
		require.Equal(t, 1, step.Finish().Inputs)
		inputs = inputs[1:]
	}
}

func TestEnrichFollowsItsMissPolicy(t *testing.T) {
	const hit, miss = `{"id":1}`, `{"id":2}`
	for policy, want := range map[string][journal.Outlets][]string{
		"FORWARD":          {journal.Output: {hit, miss}},
		"DROP":             {journal.Output: {hit}},
		"QUARANTINE a.bad": {journal.Output: {hit}, journal.Quarantine: {miss}},
	} {
		op, rules := operationOf(t, "ENRICH STATESTORE a.s BY JSON id MISS "+policy)
		enrich := PlanEnrich(op, rules, inputsOf(hit, miss))
		enrich.Lookups[0] = Lookup{Answered: true, Found: true, Payload: []byte("row"), Sequence: 9}
		enrich.Lookups[1] = Lookup{Answered: true, Sequence: 9}
		step := NewStep(journal.Checkpoint{}, nil)
		enrich.Apply(step)

		entry := step.Finish()
		for outlet := range journal.Outlets {
			require.Equal(t, want[outlet], payloadsOf(entry.Outputs[outlet]), policy)
		}
		require.EqualValues(t, 1, entry.Counts.Missed, policy)
		require.Equal(t, map[string][]byte{
			api.EnrichMatched: []byte("true"), api.EnrichPayload: []byte("row"), api.EnrichSequence: []byte("9"),
		}, entry.Outputs[journal.Output].Content(0).Metadata)
	}
}

func TestEnrichAsksOnceForAValueAndStopsAtTheFirstUnanswered(t *testing.T) {
	op, rules := operationOf(t, "ENRICH STATESTORE a.s BY JSON id MISS FORWARD")
	enrich := PlanEnrich(op, rules, inputsOf(`{"id":1}`, `{}`, `{"id":"1"}`, `{"id":2}`, `{"id":1}`))
	one, two := api.BytesValue([]byte("1")), api.BytesValue([]byte("2"))
	require.Equal(t, []Lookup{{Value: one}, {Value: two}}, enrich.Lookups)

	enrich.Lookups[0].Answered = true
	step := NewStep(journal.Checkpoint{}, nil)
	enrich.Apply(step)
	require.Equal(t, 3, step.Finish().Inputs)
}

func TestEnrichBoundsTheLookupsOfAStep(t *testing.T) {
	op, rules := operationOf(t, "ENRICH STATESTORE a.s BY JSON id")
	var payloads []string
	for id := range maxLookups + 1 {
		payloads = append(payloads, fmt.Sprintf(`{"id":%d}`, id))
	}
	require.Len(t, PlanEnrich(op, rules, inputsOf(payloads...)).Lookups, maxLookups)
}
