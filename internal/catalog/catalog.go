// Package catalog holds what a Riverbed knows about itself: its resources, who may
// use them, its ranges and the storage nodes they live on.
//
// A State is an immutable value. Apply gives the next one, so a refused command
// changes nothing, and a reader or a snapshot keeps a consistent view for free.
// Control replicates the commands; every other service mirrors the rows.
//
// The package touches no clock, disk or socket.
package catalog

import "github.com/google/uuid"

// Format is the version of the catalog's rows and commands, as control stores them.
const Format = 1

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
	// Line names the history that led here, by which control tells whether a mirror's is its own.
	Line uuid.UUID `json:"line,omitzero"`
}

// State is the catalog at one Version. The zero State is empty.
type State struct {
	Version
	Domains Table[Domain]
	Feeds   Table[Feed]
	Writers Table[Writer]
	Ranges  Table[Range]
	Nodes   Table[Node]
	Roles   Table[Role]
	Grants  Table[Grant]
	Keys    Table[Key]

	Readers       Table[Reader]
	Subscriptions Table[Subscription]

	StateStores Table[Rowset]
	Indexes     Table[Rowset]
	IndexNodes  Table[IndexNode]
	Schemas     Table[SchemaBinding]

	Pipes Table[Pipe]

	Issuers Table[Issuer]
	// Forgotten is the Change through which tombstones have been removed.
	Forgotten Change

	// Audit and Epochs stay with control. They are in no Delta, so a mirror's are empty.
	Audit  AuditLog
	Epochs Epochs
}

// put writes a row into one of the State's tables.
func put[R Row](s *State, t *Table[R], row R) {
	s.Change++
	metaOf(&row).Change = s.Change
	*t = t.with(row)
}
