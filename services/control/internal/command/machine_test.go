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

func createDomain(request uuid.UUID, name string) Entry {
	return Entry{Statement: &Statement{
		Key:      Key{RequestID: request},
		Proposal: catalog.Proposal{Command: api.Tagged{Command: api.CreateDomain{Name: name}}, Seed: uuid.New()},
	}}
}

func TestARetryGetsTheFirstOutcomeEvenAfterASnapshot(t *testing.T) {
	var m Machine
	request := uuid.New()
	first := m.Apply(createDomain(request, "a"))
	require.Nil(t, first.Refusal)

	var snapshot bytes.Buffer
	require.NoError(t, m.Snapshot().Encode(&snapshot))
	thawed, err := Restore(snapshot.Bytes())
	require.NoError(t, err)

	require.Equal(t, first, thawed.Apply(createDomain(request, "a")))
	require.ErrorIs(t, thawed.Apply(createDomain(request, "b")).Refusal, api.RequestConflict)
	require.ErrorIs(t, thawed.Apply(createDomain(uuid.New(), "a")).Refusal, api.AlreadyExists)
	require.Equal(t, m.Catalog.Version, thawed.Catalog.Version)
	require.Equal(t, m.Catalog.Audit[0], thawed.Catalog.Audit[0])
}

func TestOutcomesAreBounded(t *testing.T) {
	var m Machine
	for i := range MaxOutcomes + 10 {
		m.Apply(createDomain(uuid.New(), fmt.Sprint("d", i%2)))
	}
	require.Len(t, m.outcomes.byKey, MaxOutcomes)
}

func TestANewerFormatIsRefused(t *testing.T) {
	_, err := ParseEntry([]byte(`{"format":2,"statement":"of another shape"}`))
	require.ErrorIs(t, err, ErrNewerFormat)
	_, err = Restore([]byte(`{"format":2}`))
	require.ErrorIs(t, err, ErrNewerFormat)
}

func TestARequestIdFitsOneBodyAndOneCaller(t *testing.T) {
	var m Machine
	request := uuid.New()
	require.Nil(t, m.Apply(createDomain(request, "a")).Refusal)

	longer := createDomain(request, "b")
	longer.Statement.Key.Position = 1
	longer.Statement.Body = 7
	require.ErrorIs(t, m.Apply(longer).Refusal, api.RequestConflict)
	another := createDomain(request, "a")
	another.Statement.Proposal.Caller.Key = uuid.New()
	require.ErrorIs(t, m.Apply(another).Refusal, api.RequestConflict)
	require.Len(t, m.Catalog.Audit, 1)
}

func TestOutcomesAreBoundedInBytes(t *testing.T) {
	var m outcomeCache
	large := catalog.Effect{Result: api.Result{Data: make([]byte, maxOutcomeBytes/4)}}
	for range 10 {
		m.add(&Outcome{Key: Key{RequestID: uuid.New()}, Effect: large})
	}
	require.Len(t, m.byKey, 4)
	require.Len(t, m.latest, 4)
}

func TestAResentAttemptIsAuditedOnceEvenAfterASnapshot(t *testing.T) {
	attempt := func(id uuid.UUID) Entry { return Entry{Attempt: &Attempt{Attempt: catalog.Attempt{ID: id}}} }
	var m Machine
	resent := uuid.New()
	for _, id := range []uuid.UUID{resent, uuid.New(), resent, uuid.Nil, uuid.Nil} {
		m.Apply(attempt(id))
	}
	require.Len(t, m.Catalog.Audit, 4)

	var snapshot bytes.Buffer
	require.NoError(t, m.Snapshot().Encode(&snapshot))
	thawed, err := Restore(snapshot.Bytes())
	require.NoError(t, err)
	thawed.Apply(attempt(resent))
	require.Len(t, thawed.Catalog.Audit, 4)

	for range maxAttempts {
		m.Apply(attempt(uuid.New()))
	}
	require.Len(t, m.attempts, maxAttempts)
}
