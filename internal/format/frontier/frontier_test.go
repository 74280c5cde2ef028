package frontier

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/format/order"
)

const window = 3

// records has the stamps 1 to 6 in one window. The odd ones have one key, and the even ones another.
func records() (refs RecordRefs) {
	for stamp := order.Stamp(1); stamp <= 6; stamp++ {
		refs = append(refs, RecordRef{Position: order.Position{Stamp: stamp, Window: window}, Key: uint64(stamp % 2)})
	}
	return refs
}

func stampsWhere(test func(RecordRef) bool) (stamps []order.Stamp) {
	for _, record := range records() {
		if test(record) {
			stamps = append(stamps, record.Stamp)
		}
	}
	return stamps
}

func allFree(order.Window) bool { return true }

// quarantined has set record 1 aside, and has got as far as record 4.
func quarantined(holds bool) (Frontier, order.Position) {
	var f Frontier
	first := records()[0]
	f.AddToQuarantine(QuarantinedRecord{RecordRef: first, Holds: holds})
	f.Advance(window, 4)
	return f, first.Position
}

func TestAQuarantinedRecordComesBackWithWhatItHeld(t *testing.T) {
	type stamps = []order.Stamp
	for name, c := range map[string]struct {
		holds, discard                   bool
		wanted, withheld, wantedAtTheEnd stamps
	}{
		"redelivered":          {false, false, stamps{5, 6}, stamps{1}, stamps{1, 5, 6}},
		"discarded":            {false, true, stamps{5, 6}, stamps{1}, stamps{5, 6}},
		"held and redelivered": {true, false, stamps{6}, stamps{1, 3, 5}, stamps{1, 3, 5, 6}},
		"held and discarded":   {true, true, stamps{6}, stamps{1, 3, 5}, stamps{3, 5, 6}},
	} {
		t.Run(name, func(t *testing.T) {
			f, first := quarantined(c.holds)
			require.Equal(t, c.wanted, stampsWhere(f.Wants))
			require.Equal(t, c.withheld, stampsWhere(f.Withholds))

			f.Release(first, c.discard)
			f.Replay(allFree)
			require.Equal(t, c.wantedAtTheEnd, stampsWhere(f.Wants))
			require.Empty(t, stampsWhere(f.Withholds))
			require.Less(t, f.StartOf(window), c.wantedAtTheEnd[0])

			f.Advance(window, 6)
			require.Empty(t, stampsWhere(f.Wants))
			require.Empty(t, f.Quarantine)
		})
	}
}

func TestAReleasedRecordWaitsUntilItsWindowIsFree(t *testing.T) {
	f, first := quarantined(false)
	f.Release(first, false)
	require.False(t, f.Replay(func(order.Window) bool { return false }))
	f.Advance(window, 6) // the ack of a page that was made without it
	require.Equal(t, []order.Stamp{1}, stampsWhere(f.Withholds))
	require.True(t, f.Replay(allFree))
	require.Equal(t, []order.Stamp{1}, stampsWhere(f.Wants))
}

func TestAPositionCoversItsStampOnlyInTheWindowsUpToItsOwn(t *testing.T) {
	done := Through(order.Position{Stamp: 9, Window: window})
	require.Equal(t, []order.Stamp{9, 9, 8}, done[window-1:window+2])
}

func TestStampsAndRecordRefsSurviveTheirEncoding(t *testing.T) {
	type both struct {
		Done    Stamps
		Waiting RecordRefs
	}
	sent := both{Through(order.Position{Stamp: 1 << 60, Window: window}), records()}
	text, err := json.Marshal(sent)
	require.NoError(t, err)
	var received both
	require.NoError(t, json.Unmarshal(text, &received))
	require.Equal(t, sent, received)

	require.Error(t, received.Done.UnmarshalText([]byte("AA")))
	require.Error(t, received.Waiting.UnmarshalText([]byte("BQ")))
}
