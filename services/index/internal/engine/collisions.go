package engine

import (
	"slices"

	"github.com/whitewater-go/whitewater/internal/value/scalar"
	"github.com/whitewater-go/whitewater/pkg/api"
)

func (s *State) collisionKey(key []byte) []byte {
	return append(prefix(spaceCollisions, s.Era), key...)
}

// noteCollision remembers that the key's latest record lost a unique claim.
func (s *State) noteCollision(key []byte, lost *collision) {
	s.Collisions++
	s.Colliding++
	s.set(s.collisionKey(key), lost.encode())
}

func (s *State) forgetCollision(key []byte) error {
	if s.Colliding == 0 {
		return nil
	}
	noted, err := s.get(s.collisionKey(key))
	if noted != nil {
		s.Colliding--
		s.set(s.collisionKey(key), nil)
	}
	return err
}

// ListCollisions lists up to limit of the keys in the span whose latest record lost
// a unique claim, and says whether more follow.
func (s *State) ListCollisions(span scalar.Span, limit int) (listed []api.Collision, more bool, err error) {
	bytes := 0
	err = s.scan(span.Under(s.collisionKey(nil)), func(key, value []byte) (bool, error) {
		more = len(listed) == limit || bytes > api.MaxRowsBytes
		if more {
			return false, nil
		}
		bytes += len(key) + len(value)
		lost := decodeCollision(value)
		listed = append(listed, api.Collision{
			Key:      slices.Clone(key[PrefixBytes:]),
			Cursor:   lost.at.Cursor(s.def.Feed),
			NamedKey: s.def.Keys[lost.Named].Name,
			Values:   lost.Tuple.Values(),
			Holder:   lost.holder,
		})
		return true, nil
	})
	return listed, more, err
}
