package progress

import (
	"slices"

	"github.com/whitewater-go/whitewater/internal/rpc/storagerpc"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// untoldGap is a gap that no member is known to have heard of. The answer to the fetch that met it
// may be lost, so every page carries it until one of them is acknowledged.
//
// A Subscription keeps at most one for each Feed. A page has room for one, so they take turns.
type untoldGap struct {
	api.Gap
	// Since is, for the gap whose turn it is, the number of the last grant whose page may lack it.
	Since uint64 `json:"since"`
}

func (s *subscription) noteUntold(gap api.Gap) {
	i := slices.IndexFunc(s.Untold, func(old untoldGap) bool { return old.FeedID == gap.FeedID })
	if i < 0 {
		s.Untold = append(s.Untold, untoldGap{Gap: gap, Since: s.Grants})
		return
	}
	old := &s.Untold[i]
	old.After = min(old.After, gap.After)
	old.Through = max(old.Through, gap.Through)
	old.Since = s.Grants
}

// untold lists the gaps, beginning with the one whose turn it is.
func (s *subscription) untold() (gaps []api.Gap) {
	for _, gap := range s.Untold {
		gaps = append(gaps, gap.Gap)
	}
	return gaps
}

// noteTold forgets the gap that an acknowledged page carried.
func (s *subscription) noteTold(acked []storagerpc.Grant) {
	if len(s.Untold) > 0 && len(acked) > 0 && acked[0].Number > s.Untold[0].Since {
		s.Untold = s.Untold[1:]
		s.offerNextUntold()
	}
}

// offerNextUntold begins the turn of the first gap, which no page that is out can be trusted to have.
func (s *subscription) offerNextUntold() {
	if len(s.Untold) > 0 {
		s.Untold[0].Since = s.Grants
	}
}
