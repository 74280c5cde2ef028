package history

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/api"
)

func TestEachBrokenPromiseIsNamed(t *testing.T) {
	a, b := Seen{ID{"k", 1}, "a"}, Seen{ID{"k", 2}, "b"}
	unknown, refused := Seen{ID{"u", 1}, "u"}, Seen{ID{"r", 1}, "r"}
	for name, c := range map[string]struct {
		feed, read []Seen
		after      api.Cursor
		want       error
	}{
		"all is well":                 {feed: []Seen{a, b}, read: []Seen{a, b}},
		"an unknown one may be there": {feed: []Seen{a, b, unknown}, after: "a", read: []Seen{b}},
		"lost":                        {feed: []Seen{a}, want: ErrLost},
		"doubled":                     {feed: []Seen{a, b, b}, want: ErrDoubled},
		"reordered":                   {feed: []Seen{b, a}, want: ErrReordered},
		"refused but written":         {feed: []Seen{a, b, refused}, want: ErrInvented},
		"never sent":                  {feed: []Seen{a, b, {ID{"x", 1}, "x"}}, want: ErrInvented},
		"moved":                       {feed: []Seen{a, {b.ID, "c"}}, want: ErrDiverged},
		"a read with a gap":           {feed: []Seen{a, unknown, b}, read: []Seen{a, b}, want: ErrDiverged},
		"a read of the uncommitted":   {feed: []Seen{a, b}, read: []Seen{a, b, unknown}, want: ErrDiverged},
		"a Cursor that vanished":      {feed: []Seen{a, b}, after: "u", want: ErrDiverged},
		"a stale end":                 {feed: []Seen{a, b}, read: []Seen{a}, want: ErrStale},
		"shown as empty":              {feed: []Seen{a, b}, want: ErrStale},
	} {
		t.Run(name, func(t *testing.T) {
			var h History
			for _, seen := range []Seen{a, b, unknown, refused} {
				h.Send(seen.ID)
			}
			h.Answer(a.ID, a.Cursor, nil)
			overlapping := h.Read("")
			h.Answer(b.ID, b.Cursor, nil)
			overlapping([]Seen{a}, true)
			h.Answer(unknown.ID, "", api.Errorf(api.AmbiguousCommit, "no answer"))
			h.Answer(refused.ID, "", api.Errorf(api.StaleEpoch, "fenced"))
			h.Read(c.after)(c.read, true)
			require.ErrorIs(t, h.Check(c.feed), c.want)
			require.Equal(t, Tally{Unknown: 1, Acknowledged: 2, Refused: 1}, h.Tally())
		})
	}
}
