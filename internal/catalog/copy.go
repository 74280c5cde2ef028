package catalog

// Copy brings a mirror's State up to its source's, a page at a time.
type Copy struct {
	state State
	// whole is the Change of the last State that really existed, or zero if the Copy began with none.
	whole Change
	// valid is the source's Change at which every row in hand was still as it is here, or has since been rewritten.
	valid Change
}

// NewCopy goes on from a State.
func NewCopy(from State) *Copy { return &Copy{state: from, whole: from.Change, valid: from.Change} }

// Has is what the next page must follow.
func (c *Copy) Has() Version { return c.state.Version }

// Take merges a page, and returns the source's State once it has all of it. If the page cannot follow
// the rows in hand, the Copy throws those away and starts afresh.
func (c *Copy) Take(d Delta) (state State, complete bool) {
	switch {
	case c.state.Change == 0 || d.Version.Riverbed != c.state.Riverbed:
		// The source has answered from its first row. No row that it had dropped by now will come as active.
		*c = Copy{valid: d.Version.Change}
	case d.Forgotten > c.valid || c.hasForked(d):
		*c = Copy{}
		return State{}, false
	}
	c.state = c.state.Merge(d)
	c.valid = max(c.valid, d.Through)
	return c.state, d.Complete()
}

// hasForked reports whether the source has gone back in time, and created something at a Change that
// the Copy has passed. The Copy would lack that row, and so take it for dropped.
func (c *Copy) hasForked(d Delta) bool {
	for _, issuer := range d.Issuers {
		if _, known := c.state.Issuers.Get(issuer.ID); !known && issuer.First <= c.whole {
			return true
		}
	}
	return false
}
