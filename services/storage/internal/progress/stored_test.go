package progress

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/dev/storedtest"
	"github.com/whitewater-go/whitewater/internal/format/frontier"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// A Start has a Cursor or a Time, never both.
var startAtCursor = api.Start{Kind: api.StartCursor, Cursor: "cursor"}

func TestCommandsAndCheckpointsKeepTheirEncoding(t *testing.T) {
	c := storedtest.Fill(command{})
	c.Reader.Origin.Start = startAtCursor
	storedtest.JSON(t, "command", c, "Start.Time")

	r := storedtest.Fill(resource{})
	r.Reader.Origin.Start = api.Start{Kind: api.StartTimestamp, Time: 5}
	storedtest.JSON(t, "resource", r, "Start.Cursor")
}

func TestConstantsKeepTheirStoredValues(t *testing.T) {
	type constants struct {
		Ops    []op
		Habits []ackHabit
		Rules  []int
		Phases []int
	}
	storedtest.JSON(t, "constants", constants{
		Ops: []op{
			opInspect, opFetch, opCheck, opAck, opSeek, opSkipExpired, opOpen, opClose, opDeliver, opSent, opUnsent,
			opSkipEarly, opJoin, opClaim, opRenew, opRelease, opTransfer, opOffer, opWaiveAttempt,
			opReleaseQuarantine, opAttach, opTake, opDetach, opExpire, opForget, opForgetFeed,
		},
		Habits: []ackHabit{acksEachPage, acksSeveralPages},
		Rules:  []int{int(keepExpiredPagesAndGaps), int(noteAckHabit), int(renumberOnDetach)},
		Phases: []int{int(frontier.Quarantined), int(frontier.Released), int(frontier.Replaying)},
	})
}

// A field that commandOf forgot to copy would be unset, and so differ from the golden file.
func TestEveryArgumentOfACallReachesTheLog(t *testing.T) {
	call := storedtest.Fill(storagerpc.ProgressCall{Op: storagerpc.OpAck})
	call.Reader.Origin.Start = startAtCursor
	c, err := commandOf(call)
	require.NoError(t, err)
	notFromTheCall := []string{"command.Now", "command.Fetches", "command.Assignment", "command.Rules", "Start.Time"}
	storedtest.JSON(t, "call", c, notFromTheCall...)
}

func TestAnUnknownOpIsRefusedAndNotLogged(t *testing.T) {
	w := newWorld(t, api.RetryBudget{})
	w.refused(api.NotSupported, storagerpc.Op(opForget), storagerpc.SubscriptionCall{})
	require.Zero(t, w.logged)
}
