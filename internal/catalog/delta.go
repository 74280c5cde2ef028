package catalog

// Delta brings a State forward. It holds the rows written after some Change, up
// to and including Through.
type Delta struct {
	// Version is the source's. The Delta is complete if Through has reached it.
	Version Version  `json:"version"`
	Through Change   `json:"through"`
	Domains []Domain `json:"domains,omitempty"`
	Feeds   []Feed   `json:"feeds,omitempty"`
	Writers []Writer `json:"writers,omitempty"`
	Ranges  []Range  `json:"ranges,omitempty"`
	Nodes   []Node   `json:"nodes,omitempty"`
}

// Complete reports whether merging the Delta gives the source's very State.
// The States between the pages of a longer Delta never existed.
func (d Delta) Complete() bool { return d.Through == d.Version.Change }

// Delta returns what was written after a Change, with at most limit rows from
// each table.
func (s State) Delta(after Change, limit int) Delta {
	through := min(s.Change,
		reach(s.Domains, after, limit), reach(s.Feeds, after, limit), reach(s.Writers, after, limit),
		reach(s.Ranges, after, limit), reach(s.Nodes, after, limit))
	return Delta{
		Version: s.Version,
		Through: through,
		Domains: between(s.Domains, after, through),
		Feeds:   between(s.Feeds, after, through),
		Writers: between(s.Writers, after, through),
		Ranges:  between(s.Ranges, after, through),
		Nodes:   between(s.Nodes, after, through),
	}
}

// Merge returns the State with the Delta's rows.
func (s State) Merge(d Delta) State {
	s.Version = d.Version
	s.Change = d.Through
	s.Domains = s.Domains.with(d.Domains...)
	s.Feeds = s.Feeds.with(d.Feeds...)
	s.Writers = s.Writers.with(d.Writers...)
	s.Ranges = s.Ranges.with(d.Ranges...)
	s.Nodes = s.Nodes.with(d.Nodes...)
	return s
}

// reach is the last Change that a page of limit rows of the table can cover.
func reach[R Row](t Table[R], after Change, limit int) Change {
	for row := range t.Since(after) {
		if limit--; limit < 0 {
			return row.meta().Change - 1
		}
	}
	return ^Change(0)
}

func between[R Row](t Table[R], after, through Change) (rows []R) {
	for row := range t.Since(after) {
		if row.meta().Change > through {
			break
		}
		rows = append(rows, row)
	}
	return rows
}
