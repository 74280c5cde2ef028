// Package catalog holds what a Riverbed knows about itself: its Domains, Feeds
// and Writers, its ranges and the storage nodes they live on.
//
// A State is an immutable value. Apply gives the next one, so a refused command
// changes nothing, and a reader or a snapshot keeps a consistent view for free.
// Control replicates the commands; every other service mirrors the rows.
//
// The package touches no clock, disk or socket.
package catalog

import "github.com/google/uuid"

// Revision counts the commands that have changed the catalog.
type Revision uint64

// Change numbers each write of a row, so that a mirror can ask for what it
// lacks, a page at a time. One Revision may span many Changes.
type Change uint64

// Version says how far a State has come.
type Version struct {
	// Riverbed is made when control is founded. Versions of two Riverbeds do not compare.
	Riverbed uuid.UUID `json:"riverbed"`
	Revision Revision  `json:"revision"`
	Change   Change    `json:"change"`
}

// State is the catalog at one Version. The zero State is empty.
type State struct {
	Version
	Domains Table[Domain]
	Feeds   Table[Feed]
	Writers Table[Writer]
	Ranges  Table[Range]
	Nodes   Table[Node]
}

// touch numbers a row that is about to be written.
func (s *State) touch(m *Meta) {
	s.Change++
	m.Change = s.Change
}
