package engine

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/whitewater-go/whitewater/internal/format/mutation"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/rpc/indexrpc"
	"github.com/whitewater-go/whitewater/internal/value/scalar"
	"github.com/whitewater-go/whitewater/pkg/api"
)

func (s *State) misfitKey(key []byte) []byte { return append(prefix(spaceMisfits, s.Era), key...) }

func (s *State) misfit(key []byte) (misfit, error) {
	if s.Unfit == 0 {
		return misfit{}, nil
	}
	stored, err := s.get(s.misfitKey(key))
	return decodeMisfit(stored), err
}

// held gives a key's row, or else that of its misfit. No key has both.
func (s *State) held(key []byte) (r row, isRow bool, err error) {
	r, err = s.row(key)
	if err != nil || r.present() {
		return r, true, err
	}
	m, err := s.misfit(key)
	return m.row, false, err
}

// setAside keeps a draft as the misfit of a key that has nothing. One that has lost a claim waits for it.
func (s *State) setAside(d *draft, lost *collision) {
	m := misfit{at: d.at, hopeless: d.hopeless, wanted: d.entries, payload: d.record.Payload}
	var waiting mutation.Entries
	if lost != nil {
		m.lost = mutation.Entries{lost.Entry}
		m.reason = s.taken(lost.Entry) + " in another row"
		s.Colliding++
	}
	if d.wrong != nil {
		m.reason = api.AsError(d.wrong).Cause
	} else {
		waiting = mutation.Entries{{Named: namedWaiting, Tuple: waitingTuple(lost.Entry, d.at.Stamp)}}
	}
	entries := s.withOwn(waiting, d)
	stored := m.encode(entries)
	s.replaceEntries(d.key, nil, entries)
	s.Digest += hashMisfit(s.misfitKey(d.key), stored)
	s.set(s.misfitKey(d.key), stored)
	s.Unfit++
	s.Bytes += int64(len(d.key) + len(m.payload))
}

// taken begins to say that a claim is held.
func (s *State) taken(claim mutation.Entry) string {
	holder := "the unique Index"
	if !s.def.isIndex() {
		holder = "the unique key " + s.shape().Keys[claim.Named].Name
	}
	return fmt.Sprintf("%s already has %.80s", holder, fmt.Sprint(claim.Tuple.Values()))
}

// forget removes a key's misfit, if it has one.
func (s *State) forget(key []byte) error {
	m, err := s.misfit(key)
	if m.row.present() {
		s.discard(key, m)
	}
	return err
}

func (s *State) discard(key []byte, m misfit) {
	s.replaceEntries(key, m.row.entries, nil)
	s.Digest -= hash(s.misfitKey(key), m.row.stored)
	s.set(s.misfitKey(key), nil)
	s.Unfit--
	s.Colliding -= uint64(len(m.lost))
	s.Bytes -= int64(len(key) + len(m.payload))
}

// admitWaiting gives each claim that has been freed to the earliest misfit that waits for it, and can have it.
func (s *State) admitWaiting() error {
	for len(s.freed) > 0 {
		claim := s.freed[0]
		holder, err := s.holder(claim)
		var waiting [][]byte
		if err == nil && holder == nil {
			waiting, err = s.keysUnder(namedWaiting, scalar.Continuing(waitingFor(claim)), 1)
		}
		if len(waiting) == 0 {
			s.freed = s.freed[1:]
		} else {
			err = s.retry(waiting[0])
		}
		if err != nil {
			return err
		}
	}
	s.freed = nil
	return nil
}

// retry judges a key's misfit again. It stays one, or becomes the row under a sequence of its own.
func (s *State) retry(key []byte) error {
	m, err := s.misfit(key)
	if err != nil {
		return err
	}
	if !m.row.present() {
		return fmt.Errorf("%w: an entry names a record that is missing", ErrDamaged)
	}
	s.discard(key, m)
	d := newDraft(key, m.at, m.payload, m.wanted)
	d.author = m.row.entries.Under(namedAuthor)
	if m.hopeless {
		d.wrong, d.hopeless = errors.New(m.reason), true
		s.setAside(d, m.collision())
		return nil
	}
	s.readColumns(d)
	s.fill(d)
	lost, err := s.judge(d, row{})
	switch {
	case err != nil:
		return err
	case d.wrong == nil && lost == nil:
		s.Sequence++
		s.put(d, row{})
	default:
		s.setAside(d, lost)
	}
	return nil
}

func (m misfit) collision() *collision {
	if len(m.lost) == 0 {
		return nil
	}
	return &collision{at: m.at, Entry: m.lost[0]}
}

// Misfits says why those of the keys have no row that Lookup found none for, and whose latest record could be none.
func (s *State) Misfits(keys [][]byte, found []*indexrpc.Row) (unfit []api.UnfitRecord, err error) {
	for i, key := range keys[:len(found)] {
		if found[i] != nil || s.Unfit == 0 {
			continue
		}
		m, err := s.misfit(key)
		if err == nil && !m.row.present() {
			m, err = s.misfit(stray(key))
		}
		if err != nil {
			return nil, err
		}
		if s.shows(m.row) {
			unfit = append(unfit, api.UnfitRecord{Key: key, Reason: m.reason, Cursor: m.at.Cursor(s.def.Feed)})
		}
	}
	return unfit, nil
}

// ListMisfits lists the first of the keys in a query's span whose latest record is no row.
func (s *State) ListMisfits(q indexrpc.CollisionQuery) (page indexrpc.CollisionPage, err error) {
	page.Total = s.Collisions
	if q.Unfit {
		page.Total = s.Unfit
	}
	room := budget{left: api.MaxRowsBytes / 2}
	err = s.scan(q.Span.Under(s.misfitKey(nil)), func(key, value []byte) (bool, error) {
		m := decodeMisfit(value)
		if !s.shows(m.row) || !q.Unfit && len(m.lost) == 0 {
			return true, nil
		}
		if page.More = len(page.Collisions) == q.Limit || !room.take(len(key)+len(value)); page.More {
			return false, nil
		}
		page.Last = bytes.Clone(key[PrefixBytes:])
		listed, err := s.describe(page.Last, m, q.Unfit)
		page.Collisions = append(page.Collisions, listed)
		return true, err
	})
	return page, err
}

func (s *State) describe(key []byte, m misfit, inFull bool) (listed api.Collision, err error) {
	listed = api.Collision{Key: bytes.TrimPrefix(key, []byte(strayPrefix)), Cursor: m.at.Cursor(s.def.Feed)}
	if inFull {
		listed.Reason, listed.Payload = m.reason, m.payload
	}
	if lost := m.collision(); lost != nil && int(lost.Named) < len(s.shape().Keys) {
		listed.NamedKey = s.shape().Keys[lost.Named].Name
		listed.Values = lost.Tuple.Values()
		listed.Holder, err = s.holder(lost.Entry)
	}
	listed.Primary, listed.HolderPrimary = s.keyColumns(key), s.keyColumns(listed.Holder)
	return listed, err
}

// keyColumns is nil unless the key is that of a row with a primary key.
func (s *State) keyColumns(key []byte) []json.RawMessage {
	if !s.shape().HasPrimaryKey() || key == nil || isStray(key) {
		return nil
	}
	return s.shape().Schema.KeyColumns(key)
}

// Predates reports whether any row, or any record that may yet be one, was last written at or before the stamp.
func (s *State) Predates(stamp order.Stamp) (found bool, err error) {
	err = s.scan(s.all(spaceRows), func(_, value []byte) (bool, error) {
		found = decodeRow(value).stamp <= stamp
		return !found, nil
	})
	if found || err != nil {
		return found, err
	}
	err = s.scan(s.all(spaceMisfits), func(_, value []byte) (bool, error) {
		m := decodeMisfit(value)
		found = m.at.Stamp <= stamp && !m.hopeless
		return !found, nil
	})
	return found, err
}
