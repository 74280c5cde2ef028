package command

import (
	"bytes"
	"encoding/json"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/dev/storedtest"
	"github.com/whitewater-go/whitewater/pkg/api"
)

func filledRefusal() *api.Error {
	return storedtest.Fill(&api.Error{Code: api.NotFound, Outcome: api.TryAgain, RetryAfter: time.Second})
}

func TestAnEntryKeepsItsEncoding(t *testing.T) {
	statement := &Statement{
		Proposal: catalog.Proposal{Command: api.Tagged{Command: storedtest.Fill(api.CreateFeed{})}},
		Denied:   filledRefusal(),
	}
	storedtest.JSON(t, "entry", storedtest.Fill(Entry{Format: Format, Statement: statement}))
}

func TestASnapshotKeepsItsEncoding(t *testing.T) {
	snapshot := storedtest.Fill(storedSnapshot{Format: Format, Outcomes: []*Outcome{{Refusal: filledRefusal()}}})
	// The catalog's own golden file pins its rows.
	snapshot.Catalog = catalog.Delta{Version: snapshot.Catalog.Version, Through: snapshot.Catalog.Version.Change}
	snapshot.Lineage.Now.Change = snapshot.Catalog.Through
	storedtest.JSON(t, "snapshot", snapshot,
		"Delta.Domains", "Delta.Feeds", "Delta.Writers", "Delta.Ranges", "Delta.Nodes", "Delta.Roles", "Delta.Grants",
		"Delta.Keys", "Delta.Readers", "Delta.Subscriptions", "Delta.StateStores", "Delta.Indexes", "Delta.IndexNodes",
		"Delta.Schemas", "Delta.Pipes", "Delta.Issuers", "Delta.Forgotten")

	stored, err := json.Marshal(snapshot)
	require.NoError(t, err)
	machine, err := Restore(stored)
	require.NoError(t, err)
	var again bytes.Buffer
	require.NoError(t, machine.Snapshot().Encode(&again))
	require.JSONEq(t, string(stored), again.String(), "a Machine keeps all that its snapshot held")
}

// Snapshots hold these hashes. If they changed, a retry across an upgrade would be refused as a conflict.
func TestTheHashesOfARequestStayTheSame(t *testing.T) {
	entry := createDomain(uuid.UUID{1}, "shop")
	entry.Statement.Body = 7
	entry.Statement.Proposal.Caller = catalog.Caller{Bootstrap: true}
	var m Machine
	outcome := m.Apply(entry)
	storedtest.JSON(t, "hashes", []uint64{outcome.Request, outcome.Fingerprint})
}
