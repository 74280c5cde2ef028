package reconcile

import (
	"encoding/binary"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
)

// termAt is where an Issuer's id, which is otherwise random, holds the low bits of its Raft term.
const termAt = 14

// issuerFor gives the catalog's newest Issuer if that is this term's, and else a new one.
//
// Voters that are restored from old copies must elect a leader, in a term above any in their logs.
// So they never go on with an Issuer whose later ids they have lost. Statements that race at the
// start of a term may each get a new Issuer, which does no harm.
func issuerFor(state catalog.State, term uint64) uuid.UUID {
	var newest uuid.UUID
	for row := range state.Issuers.Since(0) {
		newest = row.ID
	}
	if newest != uuid.Nil && binary.BigEndian.Uint16(newest[termAt:]) == uint16(term) {
		return newest
	}
	issuer := uuid.New()
	binary.BigEndian.PutUint16(issuer[termAt:], uint16(term))
	return issuer
}
