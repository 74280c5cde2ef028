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
	Roles   []Role   `json:"roles,omitempty"`
	Grants  []Grant  `json:"grants,omitempty"`
	Keys    []Key    `json:"keys,omitempty"`

	Readers       []Reader       `json:"readers,omitempty"`
	Subscriptions []Subscription `json:"subscriptions,omitempty"`

	StateStores []Rowset        `json:"state_stores,omitempty"`
	Indexes     []Rowset        `json:"indexes,omitempty"`
	IndexNodes  []IndexNode     `json:"index_nodes,omitempty"`
	Schemas     []SchemaBinding `json:"schemas,omitempty"`

	Pipes []Pipe `json:"pipes,omitempty"`

	Issuers []Issuer `json:"issuers,omitempty"`
	// Forgotten is the source's. The Delta may lack tombstones that were written through it.
	Forgotten Change `json:"forgotten,omitempty"`
}

// pairs joins each of a State's tables to its rows in a Delta.
func pairs(s *State, d *Delta) []pair {
	return []pair{
		pairOf(&s.Domains, &d.Domains),
		pairOf(&s.Feeds, &d.Feeds),
		pairOf(&s.Writers, &d.Writers),
		pairOf(&s.Ranges, &d.Ranges),
		pairOf(&s.Nodes, &d.Nodes),
		pairOf(&s.Roles, &d.Roles),
		pairOf(&s.Grants, &d.Grants),
		pairOf(&s.Keys, &d.Keys),
		pairOf(&s.Readers, &d.Readers),
		pairOf(&s.Subscriptions, &d.Subscriptions),
		pairOf(&s.StateStores, &d.StateStores),
		pairOf(&s.Indexes, &d.Indexes),
		pairOf(&s.IndexNodes, &d.IndexNodes),
		pairOf(&s.Schemas, &d.Schemas),
		pairOf(&s.Pipes, &d.Pipes),
		pairOf(&s.Issuers, &d.Issuers),
	}
}

// Complete reports whether merging the Delta gives the source's very State.
// The States between the pages of a longer Delta never existed.
func (d Delta) Complete() bool { return d.Through == d.Version.Change }

// Delta returns what was written after a Change, with at most limit rows from
// each table.
func (s State) Delta(after Change, limit int) Delta {
	d := Delta{Version: s.Version, Through: s.Change, Forgotten: s.Forgotten}
	tables := pairs(&s, &d)
	for _, t := range tables {
		d.Through = min(d.Through, t.reach(after, limit))
	}
	for _, t := range tables {
		t.extract(after, d.Through)
	}
	return d
}

// Merge returns the State with the Delta's rows. A Copy also checks that they can follow its own.
func (s State) Merge(d Delta) State {
	s.Version = d.Version
	s.Change = d.Through
	for _, t := range pairs(&s, &d) {
		t.merge()
	}
	if d.Complete() && d.Forgotten > s.Forgotten {
		s.forget(d.Forgotten)
	}
	return s
}

type pair interface {
	// reach is the last Change that a page of limit rows of the table can cover.
	reach(after Change, limit int) Change
	extract(after, through Change)
	merge()
}

type typedPair[R Row] struct {
	table *Table[R]
	rows  *[]R
}

func pairOf[R Row](table *Table[R], rows *[]R) pair { return typedPair[R]{table, rows} }

func (p typedPair[R]) reach(after Change, limit int) Change {
	for row := range p.table.Since(after) {
		limit--
		if limit < 0 {
			return row.meta().Change - 1
		}
	}
	return ^Change(0)
}

func (p typedPair[R]) extract(after, through Change) {
	for row := range p.table.Since(after) {
		if row.meta().Change > through {
			return
		}
		*p.rows = append(*p.rows, row)
	}
}

func (p typedPair[R]) merge() { *p.table = p.table.with(*p.rows...) }
