package operate

import (
	"bytes"
	"errors"
	"fmt"
	"iter"

	"github.com/tidwall/btree"

	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/format/wire"
	"github.com/whitewater-go/whitewater/internal/value/extract"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/pipes/internal/journal"
)

// One row gives at most maxRowOutputs, of maxStepBytes together. So those of the old row and the new fit in one Step.
const maxRowOutputs = maxStepItems / 2

var (
	errRowTooLarge = refused(fmt.Errorf(
		"its outputs come to over %d MiB, or to over %d records", maxStepBytes>>20, maxRowOutputs))
	errMirrorFull = refused(fmt.Errorf(
		"it meets a limit: the Pipe remembers as many rows as %d MiB hold", api.MaxWindowBytes>>20))
)

// mirror is the last stage from a store to a Feed. It remembers the outputs of each row, to follow them with tombstones
// when the row no longer gives them. The changelog could not tell it those: not after a clear or a gap, nor when the
// definition or a row that was looked up has changed.
type mirror struct {
	output output
	chain  *Chain
	rows   btree.Map[string, mirrored]
	bytes  int64

	// made is what the record in hand has given, and madeBytes how large that is.
	made      []api.Content
	madeBytes int
}

// mirrored is: uvarint number of the reading that last met the row | n × (blob key | blob payload).
// A tombstone has the payload, since a table may need its primary key from it.
type mirrored []byte

func (m mirrored) reading() uint64 {
	d := wire.Decode(m)
	return d.Uvarint()
}

func (m mirrored) outputs() iter.Seq2[[]byte, []byte] {
	return func(yield func(key, payload []byte) bool) {
		d := wire.Decode(m)
		for d.Uvarint(); len(m) > 0 && d.More(); {
			if !yield(d.Blob(), d.Blob()) {
				return
			}
		}
	}
}

var tombstoneMetadata = map[string][]byte{api.Tombstone: yes}

// Take implements Stage.
func (m *mirror) Take(s *Step, r *Record) error {
	out, err := m.output.content(r)
	if err != nil {
		return err
	}
	if err := s.check(journal.Output, out); err != nil {
		return refused(err)
	}
	m.made = append(m.made, out)
	if m.madeBytes += batch.FrameBytes(out); m.madeBytes > maxStepBytes || len(m.made) > maxRowOutputs {
		return errRowTooLarge
	}
	return nil
}

// Settle writes a row's outputs. Whatever its verdict, none of the old row's is left looking current.
func (m *mirror) Settle(s *Step, r *Record, verdict error) error {
	made := m.made
	m.made, m.madeBytes = nil, 0
	if errors.Is(verdict, errDeferred) {
		return verdict
	}
	key := string(r.Key)
	old, _ := m.rows.Get(key)
	next := encodeMirrored(s.entry.Following.Readings, made)
	if verdict == nil && m.bytes+mirroredBytes(key, next)-mirroredBytes(key, old) > api.MaxWindowBytes {
		verdict = errMirrorFull
	}
	if verdict != nil {
		made, next = nil, nil
	}
	m.replace(s, key, next, made)
	return verdict
}

// encodeMirrored is nil if there are only tombstones.
func encodeMirrored(reading uint64, outputs []api.Content) mirrored {
	var e wire.Encoder
	for _, out := range outputs {
		if extract.IsTombstone(out.Metadata) {
			continue
		}
		if e == nil {
			e = make(wire.Encoder, 0, 8+len(out.Key)+len(out.Payload)).Uvarint(reading)
		}
		e = e.Blob(out.Key).Blob(out.Payload)
	}
	return mirrored(e)
}

func mirroredBytes(key string, row mirrored) int64 {
	if len(row) == 0 {
		return 0
	}
	return int64(keyOverheadBytes + len(key) + len(row))
}

// replace writes a row's outputs, after tombstones for the keys that it had and has no more.
// It reports whether the row had any outputs before.
func (m *mirror) replace(s *Step, key string, next mirrored, outputs []api.Content) bool {
	old := m.set(key, next)
	written := map[string]bool{}
	for _, out := range outputs {
		written[string(out.Key)] = true
	}
	for key, payload := range old.outputs() {
		if !written[string(key)] {
			written[string(key)] = true
			s.emit(api.Content{Key: key, Payload: payload, Metadata: tombstoneMetadata})
		}
	}
	for _, out := range outputs {
		s.add(journal.Output, out)
	}
	if !bytes.Equal(old, next) {
		partLog{s, journal.Mirrored}.Save([]byte(key), next)
	}
	return old != nil
}

func (m *mirror) set(key string, row mirrored) (old mirrored) {
	if len(row) == 0 {
		old, _ = m.rows.Delete(key)
	} else {
		old, _ = m.rows.Set(key, row)
	}
	m.bytes += mirroredBytes(key, row) - mirroredBytes(key, old)
	return old
}

func (m *mirror) put(s *Step, r *Record) error { return m.chain.judge(s, r) }

func (m *mirror) remove(s *Step, change *api.Change) bool {
	return m.replace(s, string(change.Key), nil, nil)
}

func (m *mirror) beginReading(*Step) bool { return true }

func (m *mirror) endReading(s *Step) bool { return m.sweep(s, s.entry.Following.Readings) }

func (m *mirror) clear(s *Step) bool { return m.sweep(s, s.entry.Following.Readings+1) }

// sweep removes the rows that were last met before a reading. It reports false if the Step fills up first.
func (m *mirror) sweep(s *Step, reading uint64) bool {
	for from := ""; !s.full(); {
		found := false
		m.rows.Ascend(from, func(key string, row mirrored) bool {
			from, found = key, row.reading() < reading
			return !found
		})
		if !found {
			return true
		}
		m.replace(s, from, nil, nil)
	}
	return false
}

// Due implements Holder.
func (*mirror) Due(journal.Time) order.Stamp { return Never }

// Advance implements Holder.
func (*mirror) Advance(*Step, order.Stamp) bool { return true }

// Flush implements Holder.
func (*mirror) Flush(*Step) {}

// Restore implements Holder.
func (m *mirror) Restore(c journal.Change) error {
	if c.Part == journal.Mirrored {
		m.set(string(c.Key), bytes.Clone(c.Value))
	}
	return nil
}

// Snapshot implements Holder.
func (m *mirror) Snapshot() iter.Seq[journal.Change] {
	return func(yield func(journal.Change) bool) {
		m.rows.Scan(func(key string, row mirrored) bool {
			return yield(journal.Change{Part: journal.Mirrored, Key: []byte(key), Value: row})
		})
	}
}

// Size implements Holder.
func (m *mirror) Size() (count int, bytes int64) { return m.rows.Len(), m.bytes }
