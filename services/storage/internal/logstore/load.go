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
	saved.State, err = replica.DecodeState(checkpoint)
	if err != nil {
		return err
	}
	bounds := wire.Decode(boundsBytes)
	saved.Bounds = decodeBounds(&bounds)
	saved.Terms, err = decodeTerms(termsBytes)
	if err != nil {
		return err
	}
	// A crash between the transactions of one long Write leaves terms of entries that were never stored.
	saved.Terms = slices.DeleteFunc(saved.Terms, func(t replica.TermStart) bool { return t.Index > saved.Bounds.Last })
	if saved.State.Applied > saved.Bounds.Last {
		return fmt.Errorf("%w: the log ends at entry %d, before its checkpoint", disk.ErrDamaged, saved.Bounds.Last)
	}
	saved.Tail, err = s.Entries(id, saved.State.Applied+1, saved.Bounds.Last, math.MaxInt)
	if err != nil {
		return err
	}
	return bounds.Finish()
}
