package auth

import (
	"context"
	"sync"
	"time"

	"github.com/whitewater-go/whitewater/internal/catalog"
)

// Holds are the lasting requests, such as streams and long polls, that must end
// when their rights do. The zero Holds is ready for use.
type Holds struct {
	mu sync.Mutex
	// state is the newest that the mirror has, even before it shows it.
	state catalog.State
	held  map[*hold]struct{}
}

type hold struct {
	who  Identity
	rule catalog.Rule
	end  context.CancelCauseFunc
}

func (h *hold) review(state catalog.State) {
	if err := h.who.Check(state, h.rule); err != nil {
		h.end(err)
	}
}

// Hold returns a context that ends, with the refusal as its cause, once the Identity
// no longer meets the rule or its key expires. The request releases it when done.
func (hs *Holds) Hold(ctx context.Context, who Identity, rule catalog.Rule) (held context.Context, release func()) {
	h := &hold{who: who, rule: rule}
	held, h.end = context.WithCancelCause(ctx)
	hs.mu.Lock()
	defer hs.mu.Unlock()
	if hs.held == nil {
		hs.held = map[*hold]struct{}{}
	}
	hs.held[h] = struct{}{}
	h.review(hs.state)
	if key, _ := hs.state.Keys.Get(who.key); key.ExpiresAt != nil {
		expiry := time.AfterFunc(time.Until(time.Unix(0, *key.ExpiresAt)), func() { h.end(catalog.ErrInvalidKey) })
		context.AfterFunc(held, func() { expiry.Stop() })
	}
	return held, func() {
		h.end(nil)
		hs.mu.Lock()
		defer hs.mu.Unlock()
		delete(hs.held, h)
	}
}

// Review ends the requests that a change has taken their rights from. The mirror
// calls it before it tells control that it has the change, so they have ended
// by the time that a REVOKE returns.
func (hs *Holds) Review(before, after catalog.State) {
	hs.mu.Lock()
	defer hs.mu.Unlock()
	hs.state = after
	if !catalog.RightsDiffer(before, after) {
		return
	}
	for h := range hs.held {
		h.review(after)
	}
}
