package progress

import (
	"errors"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

type stamps = []order.Stamp

func TestALeaseTakesAFairShareAtItsFirstNonEmptyFetch(t *testing.T) {
	w := newWorld(t, api.RetryBudget{})
	a, b, c := w.claim(w.join()), w.claim(w.join()), w.claim(w.join())
	require.Zero(t, w.fetch(a, 64).grant.Windows.Len(), "an empty fetch holds nothing")
	w.write(0, 1, 2, 3, 4, 5, 0, 1, 2, 3, 4, 5)
	require.Equal(t, stamps{1, 2, 7, 8}, w.fetch(b, 64).stamps())
	require.Equal(t, stamps{3, 4, 9, 10}, w.fetch(a, 64).stamps())
	require.Equal(t, stamps{5, 6, 11, 12}, w.fetch(c, 64).stamps())
}

func TestAShareIsLeftForAMemberThatPollsAndWentWithout(t *testing.T) {
	w := newWorld(t, api.RetryBudget{})
	hog, poller := w.join(), w.join()
	w.write(0, 1)
	all := w.fetch(w.claim(hog), 64)
	w.do(storagerpc.OpRelease, w.fetch(w.claim(poller), 64).SubscriptionCall)
	w.do(storagerpc.OpAck, all.ack(2))
	w.write(0, 1)
	require.Equal(t, stamps{3}, w.fetch(w.claim(hog), 64).stamps())
}

func TestAnAckMustMatchAGrantNumberThatIsNeverReused(t *testing.T) {
	w := newWorld(t, api.RetryBudget{})
	w.write(0, 0)
	first := w.fetch(w.claim(w.join()), 64)
	w.do(storagerpc.OpRelease, first.SubscriptionCall)
	second := w.fetch(w.claimAs(first.SubscriptionCall), 64)
	require.Equal(t, first.SubscriptionCall, second.SubscriptionCall, "only the number tells the two apart")
	require.Equal(t, first.page, second.page)
	w.refused(api.StaleLease, storagerpc.OpAck, first.ack(2))
	w.do(storagerpc.OpAck, second.ack(2))
	w.refused(api.StaleLease, storagerpc.OpRelease, second.SubscriptionCall)
}

func TestAttemptsAreCountedAtTheFrontierAndNarrowToTheOneBadRecord(t *testing.T) {
	w := newWorld(t, api.RetryBudget{MaxAttempts: 3, Then: api.Quarantine})
	w.write(0, 1, 1, 1, 2)
	const bad = 3
	member, deliveries := w.join(), map[order.Stamp]int{}
	for range 12 {
		h := w.fetch(w.claim(member), 64) // under a new work id each time
		fails := false
		for _, m := range h.page {
			deliveries[m.Stamp]++
			fails = fails || m.Stamp == bad
		}
		if fails {
			w.do(storagerpc.OpRelease, h.SubscriptionCall)
		} else {
			w.do(storagerpc.OpAck, h.ack(len(h.page)))
		}
	}
	require.Equal(t, map[order.Stamp]int{1: 2, 2: 2, bad: 3, 4: 2, 5: 2}, deliveries)
	quarantined := w.progress().Quarantine
	require.Len(t, quarantined, 1)
	require.EqualValues(t, bad, quarantined[0].Stamp)
}

func TestAFailedRecordRestsWhileOtherKeysFlow(t *testing.T) {
	w := newWorld(t, api.RetryBudget{})
	w.write(0, 1, 0)
	member := w.join()
	w.do(storagerpc.OpAck, w.fetch(w.claim(member), 64).fail(0))
	rest := w.fetch(w.claim(member), 64)
	require.Equal(t, stamps{2}, rest.stamps())
	require.Equal(t, w.now.Add(minRest), w.do(storagerpc.OpCheck, rest.SubscriptionCall).Wake)
	w.wait(minRest)
	require.Equal(t, stamps{1, 3}, w.fetch(w.claim(member), 64).stamps())
}

func TestADeadMemberHoldsUpOnlyItsOwnWindowsUntilItsLeaseEnds(t *testing.T) {
	w := newWorld(t, api.RetryBudget{})
	w.write(0, 1, 0)
	dead, live := w.fetch(w.claim(w.join()), 1), w.join()
	h := w.fetch(w.claim(live), 64)
	require.Equal(t, stamps{2}, h.stamps())
	w.do(storagerpc.OpAck, h.ack(1))
	w.wait(30*time.Second - 1)
	h = w.fetch(w.claim(live), 64)
	require.Empty(t, h.page)
	w.wait(1)
	require.Equal(t, stamps{1, 3}, w.fetch(h, 64).stamps())
	w.refused(api.StaleLease, storagerpc.OpRenew, dead.SubscriptionCall)
	require.EqualValues(t, 2, w.claimAs(dead.SubscriptionCall).LeaseEpoch)
}

func TestExpiryIsNotPassedOverUnderAnotherLeasesPage(t *testing.T) {
	w := newWorld(t, api.RetryBudget{})
	w.write(0, 1)
	late, other := w.claim(w.join()), w.fetch(w.claim(w.join()), 1)
	call := late.SubscriptionCall
	call.Acked = []storagerpc.Grant{{Feed: other.grant.Feed, Windows: order.EveryWindow(), Through: order.EndOf(2)}}
	w.do(storagerpc.OpSkipExpired, call)
	done := w.progress().Done
	require.Zero(t, done[other.page[0].Window], "its holder would see no gap, and keep an empty page for ever")
	require.EqualValues(t, 2, done[w.feed[1].Window])
}

func TestPinnedWindowsStayWithTheirLeasesWhichDivideTheRest(t *testing.T) {
	w := newWorld(t, api.RetryBudget{})
	w.write(0, 1, 2, 3)
	pin := func(window order.Window) storagerpc.SubscriptionCall {
		return storagerpc.SubscriptionCall{Holder: w.join(), Work: w.id(), Ticks: 30, Pin: &window}
	}
	a, b := w.claimAs(pin(1)), w.claimAs(pin(0))
	w.refused(api.LeaseBusy, storagerpc.OpClaim, pin(1))
	require.Equal(t, stamps{2, 3}, w.fetch(a, 64).stamps())
	require.Equal(t, stamps{1, 4}, w.fetch(b, 64).stamps())
	w.refused(api.Conflict, storagerpc.OpAck, a.ack(2))
	a.HasEvidence = true
	w.do(storagerpc.OpAck, a.ack(2))
}

func TestLimitsRefuseOnlyWhatIsInUse(t *testing.T) {
	w := newWorld(t, api.RetryBudget{})
	var member storagerpc.Holder
	claimIsRefused := func() {
		claim := storagerpc.SubscriptionCall{Holder: member, Work: w.id(), Ticks: 1}
		w.refused(api.LeaseCapacity, storagerpc.OpClaim, claim)
	}
	for i := range api.MaxLeases {
		if i%api.MaxLeasesPerMember == 0 {
			if i > 0 {
				claimIsRefused()
			}
			member = w.join()
		}
		w.claim(member)
	}
	for range api.MaxMembers - api.MaxLeases/api.MaxLeasesPerMember {
		member = w.join()
	}
	claimIsRefused()
	newcomer := storagerpc.Holder{Member: w.id()}
	w.refused(api.LeaseCapacity, storagerpc.OpJoin, storagerpc.SubscriptionCall{Holder: newcomer})
	w.wait(activeFor)
	w.claim(w.join())
	w.wait(2 * idleLife)
	view := w.do(storagerpc.OpInspect, storagerpc.SubscriptionCall{ListMembers: true})
	require.Empty(t, view.Members)
	require.Empty(t, view.Leases)
	w.failOver()
}

func TestAFullQuarantineLosesNoRecord(t *testing.T) {
	w := newWorld(t, api.RetryBudget{MaxAttempts: 1, Then: api.Quarantine})
	member := w.join()
	w.write(0)
	fill := w.fetch(w.claim(member), 1).fail(0)
	for i := range api.MaxQuarantined + 1 {
		p := order.Position{Stamp: order.Stamp(i + 2), Window: 99}
		fill.Quarantine = append(fill.Quarantine, storagerpc.Place{Feed: feedID, Position: p})
	}
	w.refused(api.ProgressTooLarge, storagerpc.OpAck, fill)
	fill.Quarantine = fill.Quarantine[1:]
	w.do(storagerpc.OpAck, fill)
	w.wait(time.Second)
	require.Equal(t, stamps{1}, w.fetch(w.claim(member), 1).stamps())
}

func TestAnIdleMemberWritesNothingAndQuietWindowsKeepUp(t *testing.T) {
	w := newWorld(t, api.RetryBudget{})
	member := w.join()
	w.write(0, 0)
	w.do(storagerpc.OpAck, w.fetch(w.claim(member), 64).ack(2))
	progress := w.progress()
	require.EqualValues(t, 2, progress.Start(order.EveryWindow()))
	h, logged := w.claim(member), w.logged
	w.fetch(h, 64)
	require.Equal(t, logged, w.logged)
}

func TestACallThatCannotBeLoggedChangesNothing(t *testing.T) {
	w := newWorld(t, api.RetryBudget{})
	member, full := w.join(), errors.New("the log is full")
	w.proposer.log = func([]byte) error { return full }
	_, err := w.try(storagerpc.OpJoin, storagerpc.SubscriptionCall{Holder: member})
	require.ErrorIs(t, err, full)
	w.failOver()
}

func TestADroppedResourceIsForgottenAndItsWatchersWoken(t *testing.T) {
	w := newWorld(t, api.RetryBudget{})
	w.join()
	changed := w.proposer.Watch(resourceID, 0)
	require.NoError(t, w.proposer.Sweep(func(uuid.UUID) bool { return false }))
	require.NotEmpty(t, w.replica.Encode())
	require.NoError(t, w.proposer.Sweep(func(uuid.UUID) bool { return true }))
	require.Empty(t, w.replica.Encode())
	<-changed
}
