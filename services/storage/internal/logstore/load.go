package logstore

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/whitewater-go/whitewater/internal/disk"
	"github.com/whitewater-go/whitewater/internal/format/wire"
	"github.com/whitewater-go/whitewater/services/storage/internal/replica"
)

// Load reads every replica back. It returns disk.ErrDamaged if one is not whole.
func (s *Store) Load() ([]replica.Saved, error) {
	var all []replica.Saved
	err := s.db.Walk([]byte{descriptorRow}, func(_, row []byte) error {
		all = append(all, replica.Saved{})
		return json.Unmarshal(row, &all[len(all)-1].Descriptor)
	})
	if err != nil {
		return nil, fmt.Errorf("listing the replicas: %w", err)
	}
	for i := range all {
		if err := s.load(&all[i]); err != nil {
			return nil, fmt.Errorf("loading range %s: %w", all[i].Range.ID, err)
		}
	}
	return all, nil
}

func (s *Store) load(saved *replica.Saved) error {
	if saved.Gone {
		return nil
	}
	id := saved.Log()
	boundsBytes, boundsErr := s.db.Get(keyOf(boundsRow, id), nil)
	termsBytes, termsErr := s.db.Get(keyOf(termsRow, id), nil)
	checkpoint, err := s.db.Get(keyOf(checkpointRow, id), nil)
	if err := errors.Join(boundsErr, termsErr, err); err != nil {
		return err
	}
	if saved.State, err = replica.DecodeState(checkpoint); err != nil {
		return err
	}
	bounds := wire.Decode(boundsBytes)
	saved.Bounds = replica.Bounds{Term: bounds.U64(), Vote: bounds.U64(), Commit: bounds.U64(), Last: bounds.U64()}
	if saved.Terms, err = decodeTerms(termsBytes); err != nil {
		return err
	}
	// A crash between the transactions of one long Write leaves terms of entries that were never stored.
	saved.Terms = slices.DeleteFunc(saved.Terms, func(t replica.TermStart) bool { return t.Index > saved.Bounds.Last })
	if saved.State.Applied > saved.Bounds.Last {
		return fmt.Errorf("%w: the log ends at entry %d, before its checkpoint", disk.ErrDamaged, saved.Bounds.Last)
	}
	if saved.Tail, err = s.Entries(id, saved.State.Applied+1, saved.Bounds.Last, math.MaxInt); err != nil {
		return err
	}
	return bounds.Finish()
}

func decodeTerms(row []byte) ([]replica.TermStart, error) {
	d := wire.Decode(row)
	terms := make([]replica.TermStart, d.Count(2))
	for i := range terms {
		terms[i] = replica.TermStart{Index: d.Uvarint(), Term: d.Uvarint()}
	}
	rest := d.Rest()
	if len(rest) == 0 {
		return terms, d.Finish() // the first release had no tags
	}
	tags := wire.Decode(rest)
	for i := range terms {
		terms[i].Tag = tags.Uvarint()
	}
	return terms, tags.Finish()
}
