package catalog

import (
	"encoding/binary"

	"github.com/google/uuid"
)

// An id says who issued it and when. So the catalog can prove that a resource was dropped long
// after it has forgotten the tombstone: the id was issued in this very history, and has no row.
//
// A catalog that is empty, or has gone back in time, proves nothing about the ids that it has lost.
// It either does not know their Issuer, or knows it only up to an earlier Change. Nor can it catch
// up with them, since whoever leads control next is a new Issuer.
//
// An issued id is a UUID of version 8:
//
//	u48 the Change that followed its issue, little-endian | u4 version | u4 part | issuer[9]
const (
	issuedVersion = 8
	changeBytes   = 6
	partAt        = 6
	partMask      = 0x0f
)

// Issuer is the row of one term of control's leadership in which something was created.
type Issuer struct {
	Meta
	// First and Last are the Changes in the first and the last id that it issued.
	First Change `json:"first"`
	Last  Change `json:"last"`
}

// issueID gives the id of what is created at a Change. The issuer must be a random UUID.
func issueID(issuer uuid.UUID, at Change) uuid.UUID {
	id := issuer
	copy(id[:changeBytes], binary.LittleEndian.AppendUint64(nil, uint64(at)))
	id[partAt] = issuedVersion << 4
	return id
}

func isIssued(id uuid.UUID) bool { return id.Version() == issuedVersion }

// issuerOf gives the id of the Issuer's row.
func issuerOf(id uuid.UUID) uuid.UUID { return issueID(id, 0) }

func issuedAt(id uuid.UUID) Change {
	var at [8]byte
	copy(at[:], id[:changeBytes])
	return Change(binary.LittleEndian.Uint64(at[:]))
}

// part is something that is made along with a resource, and takes its id from that one's.
type part struct {
	// name derives from an id that was not issued, and number from one that was.
	name   string
	number byte
}

var (
	journalPart      = part{"journal", 1}
	subscriptionPart = part{"subscription", 2}
	storePart        = part{"store", 3}
	// tablePart is a store that a Pipe makes but does not own. It and its journal have numbers that are free.
	tablePart = part{"table", 6}
)

// of gives the part's id. There is room for a part of a part, such as the journal of a Pipe's store.
func (p part) of(owner uuid.UUID) uuid.UUID {
	if !isIssued(owner) {
		return uuid.NewSHA1(owner, []byte(p.name))
	}
	owner[partAt] = issuedVersion<<4 | (owner[partAt]<<2|p.number)&partMask
	return owner
}

// noteIssued records an id, if the command that was given it has made a row with it.
func (s *State) noteIssued(id uuid.UUID) {
	if _, used := s.metaByID(id); !used {
		return
	}
	issuer, known := s.Issuers.Get(issuerOf(id))
	if !known {
		issuer = Issuer{Meta: Meta{ID: issuerOf(id)}, First: issuedAt(id)}
	}
	issuer.Last = issuedAt(id)
	put(s, &s.Issuers, issuer)
}

// IsDropped reports whether the id is that of a dropped resource, of any kind but a range or a node.
// It is never true of an id that the catalog has merely not heard of, so it is safe to delete on.
func (s State) IsDropped(id uuid.UUID) bool {
	if row, ok := s.metaByID(id); ok {
		return row.Dropped
	}
	issuer, known := s.Issuers.Get(issuerOf(id))
	return isIssued(id) && known && issuedAt(id) <= min(issuer.Last, s.Forgotten)
}

// metaByID looks in every table whose rows have issued ids.
func (s *State) metaByID(id uuid.UUID) (Meta, bool) {
	lookUps := [...]func(uuid.UUID) (Meta, bool){
		s.Readers.meta, s.Subscriptions.meta, s.Feeds.meta, s.Pipes.meta, s.StateStores.meta, s.Indexes.meta,
		s.Writers.meta, s.Domains.meta, s.Roles.meta, s.Grants.meta, s.Keys.meta,
	}
	for _, lookUp := range lookUps {
		if row, ok := lookUp(id); ok {
			return row, true
		}
	}
	return Meta{}, false
}
