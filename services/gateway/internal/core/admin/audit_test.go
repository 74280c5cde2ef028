package admin

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/catalog/catalogtest"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/internal/transport/bus"
	"github.com/whitewater-go/whitewater/internal/wcl"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/auth"
)

// auditor is a control that only audits, or fails to.
type auditor struct {
	Peers
	down   bool
	events []string
}

func (a *auditor) Record(_ context.Context, attempt catalog.Attempt) error {
	a.events = append(a.events, fmt.Sprint(attempt.Action, " ", attempt.Target, " ", attempt.Outcome.Status))
	if a.down {
		return bus.ControlSilent(api.Unknown)
	}
	return nil
}

type newCommand struct{ api.Command }

func (newCommand) Tag() string { return "new_command" }

func TestANewCommandIsAuditedUnlessItIsListedAsAQuery(t *testing.T) {
	require.True(t, changesOutsideLog(newCommand{}))
}

// The Service has nothing behind it but control, so a change that went ahead would panic.
func TestAChangeOutsideTheLogIsAuditedBeforeItIsMadeAndWhenItIsDenied(t *testing.T) {
	control := catalogtest.New(t, `CREATE DOMAIN shop; CREATE FEED shop.orders; DEFINE STATESTORE shop.stock;
		CREATE READER tally FROM shop.orders; CREATE SUBSCRIPTION shop.work FROM shop.orders`)
	stranger := auth.ForKey(control.Key("stranger").Key)
	for script, event := range map[string]string{
		"SEEK READER tally TO BEGINNING":           "seek_reader tally",
		"SEEK SUBSCRIPTION shop.work TO NOW":       "seek_subscription shop.work",
		"REDELIVER ALL FOR SUBSCRIPTION shop.work": "release_quarantine shop.work",
		"DISCARD ALL FOR SUBSCRIPTION shop.work":   "release_quarantine shop.work",
		"RECOVER STATESTORE shop.stock CONFIRM":    "recover_state_store shop.stock",
		"REMOVE CONTROL VOTER b":                   "remove_control_voter b",
	} {
		commands, err := wcl.Parse(script)
		require.NoError(t, err)
		log := &auditor{down: true}
		s := Service{Peers: log, Catalog: control}

		_, err = s.Run(t.Context(), auth.System(), uuid.New(), commands)
		require.ErrorIs(t, err, api.TryAgain, script)
		_, err = s.Run(t.Context(), stranger, uuid.New(), commands)
		require.ErrorIs(t, err, api.Unauthorized, script)
		require.Equal(t, []string{event + " started", event + " refused"}, log.events)
	}
}

func TestAnOutcomeIsAuditedOnlyIfItIsKnown(t *testing.T) {
	for outcome, want := range map[error][]string{
		nil:                             {"a b started", "a b committed"},
		api.Disallow("no"):              {"a b started", "a b refused"},
		bus.ControlSilent(api.TryAgain): {"a b started", "a b refused"},
		bus.ControlSilent(api.Unknown):  {"a b started"},
		errors.New("the caller left"):   {"a b started"},
	} {
		log := &auditor{}
		change := func() (int, error) { return 0, outcome }
		_, err := Audited(t.Context(), Service{Peers: log}, catalog.Attempt{Action: "a", Target: "b"}, change)
		require.ErrorIs(t, err, outcome)
		require.Equal(t, want, log.events)
	}
}

// silentBus takes requests, and answers none.
type silentBus struct {
	rpc.Bus
	requests map[string]int
}

func (b silentBus) Request(_ context.Context, subject string, request []byte) ([]byte, error) {
	b.requests[string(request)]++
	return nil, &rpc.UnreachableError{Addr: subject, Sent: true, Err: context.DeadlineExceeded}
}

func TestControlCanTellAResendFromAnotherAttempt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		silent := silentBus{requests: map[string]int{}}
		for range 2 {
			require.Error(t, OverBus(silent).Record(t.Context(), catalog.Attempt{Action: "a"}))
		}
		require.Len(t, silent.requests, 2)
		for _, sent := range silent.requests {
			require.Greater(t, sent, 1)
		}
	})
}
