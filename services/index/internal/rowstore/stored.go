package rowstore

import (
	"encoding/binary"
	"math/rand/v2"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/services/index/internal/engine"
)

const (
	labelTag  = 'l'
	keyTag    = 'k'
	slotBytes = 1 + 8
)

// Slot is where one copy's keys lie.
type Slot uint64

// NewSlot is one that holds nothing.
func NewSlot() Slot { return Slot(rand.Uint64()) }

func (s Slot) prefix(tag byte, room int) []byte {
	return binary.BigEndian.AppendUint64(append(make([]byte, 0, slotBytes+room), tag), uint64(s))
}

// Label says what a slot holds.
type Label struct {
	Slot   Slot        `json:"slot"`
	Rowset uuid.UUID   `json:"rowset"`
	Copy   uuid.UUID   `json:"copy"`
	Head   engine.Head `json:"head"`
	// Built says that the rows have reached their Feed's end at least once.
	Built bool `json:"built,omitempty"`
	// Partial marks a snapshot that is still arriving. It does not survive a restart.
	Partial      bool   `json:"partial,omitempty"`
	RefilledFrom string `json:"refilled_from,omitempty"`
}
