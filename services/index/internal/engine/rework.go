package engine

import (
	"bytes"
	"fmt"
	"reflect"
	"slices"

	"github.com/whitewater-go/whitewater/internal/format/mutation"
	"github.com/whitewater-go/whitewater/internal/value/extract"
	"github.com/whitewater-go/whitewater/internal/value/scalar"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// One step of work that no record asked for ends after so many rows, or bytes of them. A manual store's steps are
// records of its journal, so a change to these changes what a journal means.
const (
	stepRows  = 512
	stepBytes = 2 << 20
)

// shape is the one that rows are written by.
func (s *State) shape() *mutation.Shape {
	if s.Shape != nil {
		return s.Shape
	}
	return &s.def.Shape
}

// HasKey reports whether every row has its entry under a named key.
func (s *State) HasKey(named uint8) bool {
	has := func(shape *mutation.Shape) bool { return int(named) < len(shape.Keys) && shape.Keys[named].Name != "" }
	return s.def.isIndex() || has(s.shape()) && (s.Rework == nil || has(&s.Rework.From))
}

// beginRework starts to bring the rows to a Shape. If it may refuse, a row that does not fit undoes it all, and Refusal
// says why. Otherwise that row is set aside.
func (s *State) beginRework(to mutation.Shape, mayRefuse bool) {
	from := *s.shape()
	s.Rework = &Rework{From: from, Keys: len(to.Keys), MayRefuse: mayRefuse}
	// Entries are removed by their key's place, and by whether it is unique.
	to.Keys = slices.Clone(to.Keys)
	for len(to.Keys) < len(from.Keys) {
		to.Keys = append(to.Keys, mutation.Dropped(from.Keys[len(to.Keys)]))
	}
	s.Shape = &to
	s.beginPass(passCollisions)
}

// beginPass goes on to the first pass from the given one that has anything to do, or else ends the Rework.
func (s *State) beginPass(first pass) {
	work := *s.Rework
	for work.Pass, work.After = first, nil; work.Pass <= passMisfits; work.Pass++ {
		if s.needs(work.Pass) {
			s.Rework = &work
			return
		}
	}
	shape := *s.shape()
	shape.Keys = shape.Keys[:work.Keys]
	s.Shape, s.Rework = &shape, nil
	if !s.def.Manual {
		s.Format = format
	}
}

func (s *State) needs(p pass) bool {
	from, to := s.Rework.From, s.shape()
	newColumns := !s.def.Manual && !reflect.DeepEqual(from.Schema, to.Schema)
	switch p {
	case passCollisions:
		return s.NeedsUpgrade()
	case passCheck:
		return newColumns && s.Rework.MayRefuse
	default:
		sameKeys := slices.EqualFunc(from.Keys, to.Keys, func(a, b api.NamedKey) bool { return a.Name == b.Name })
		return s.NeedsUpgrade() || newColumns || !sameKeys || (from.Expire > 0) != (to.Expire > 0)
	}
}

var passSpaces = map[pass]byte{
	passCollisions: spaceCollisions, passCheck: spaceRows, passRows: spaceRows, passMisfits: spaceMisfits,
}

// rework takes one step of the Rework.
func (s *State) rework() error {
	work := *s.Rework
	var keys, values [][]byte
	spent := 0
	rest := scalar.After(work.After).Under(prefix(passSpaces[work.Pass], s.Era))
	err := s.scan(rest, func(key, value []byte) (bool, error) {
		keys, values = append(keys, bytes.Clone(key[PrefixBytes:])), append(values, value)
		spent += len(value)
		return len(keys) < stepRows && spent < stepBytes, nil
	})
	if err != nil {
		return err
	}
	if len(keys) == 0 {
		s.beginPass(work.Pass + 1)
		return nil
	}
	for i, key := range keys {
		collisions := s.Collisions
		refusal, err := s.reworkKey(work.Pass, key, values[i])
		if err == nil {
			err = s.admitWaiting()
		}
		if err != nil {
			return err
		}
		if refusal != "" {
			s.Refusal = refusal
			s.beginRework(work.From, false)
			return nil
		}
		work.After = key
		if s.Collisions != collisions {
			break // a row that has been read ahead may have lost its claim
		}
	}
	s.Rework = &work
	return nil
}

func (s *State) reworkKey(p pass, key, value []byte) (refusal string, err error) {
	switch p {
	case passCollisions:
		return "", s.upgradeCollision(key, decodeCollision(value))
	case passCheck:
		if d := s.redraft(key, decodeRow(value)); d.wrong != nil {
			return s.obstacle(d, nil), nil
		}
		return "", nil
	case passRows:
		return s.reworkRow(key, decodeRow(value))
	default:
		return "", s.retry(key)
	}
}

func (s *State) reworkRow(key []byte, old row) (refusal string, err error) {
	d := s.redraft(key, old)
	lost, err := s.judgeAgain(d, old)
	fits := d.wrong == nil && lost == nil
	switch {
	case err != nil:
		return "", err
	case !fits && s.Rework.MayRefuse:
		return s.obstacle(d, lost), nil
	case !fits:
		s.Sequence++
		s.turnAway(d, old, lost)
	case !bytes.Equal(d.record.Payload, old.payload):
		s.Sequence++
		s.put(d, old)
	default:
		s.rekey(key, old, s.withOwn(d.entries, d))
	}
	return "", nil
}

// judgeAgain is judge for a row that is there. Unless the Rework may refuse, the earlier of two rows gets a claim, as
// it would have when they were written, and a later holder is set aside.
func (s *State) judgeAgain(d *draft, old row) (*collision, error) {
	for {
		lost, err := s.judge(d, old)
		if lost == nil || err != nil || s.Rework.MayRefuse {
			return lost, err
		}
		held, err := s.row(lost.holder)
		if err != nil || held.sequence < old.sequence {
			return lost, err
		}
		s.Sequence++
		s.turnAway(s.redraft(lost.holder, held), held, lost)
	}
}

// obstacle says why a row stands in the way of an alteration.
func (s *State) obstacle(d *draft, lost *collision) string {
	if lost != nil {
		return fmt.Sprintf("the rows %s and %s both have %.80s",
			s.name(lost.holder), s.name(d.key), fmt.Sprint(lost.Tuple.Values()))
	}
	return fmt.Sprintf("the row %s does not fit: %s", s.name(d.key), api.AsError(d.wrong).Cause)
}

// name is a row's key as a message shows it.
func (s *State) name(key []byte) string {
	if r, err := s.row(key); err == nil && r.present() && s.shape().HasPrimaryKey() {
		return fmt.Sprintf("%.200s", extract.Project(r.payload, s.shape().Schema.PrimaryKey))
	}
	return fmt.Sprintf("%.80q", key)
}
