package operate

import (
	"fmt"
	"iter"
	"time"

	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/value/scalar"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/pipes/internal/journal"
	"github.com/whitewater-go/whitewater/services/pipes/internal/recall"
)

// maxHeldValueBytes bounds the value under which a record is remembered.
const maxHeldValueBytes = 16 << 10

// held is the state of DEDUPLICATE or JOIN, and the most of what makes either a Holder.
type held struct {
	memory *recall.Memory
	part   journal.Part
	// clause names its owner in reasons.
	clause string
}

// partLog is a Step as package recall sees it.
type partLog struct {
	*Step
	part journal.Part
}

func (l partLog) Full() bool { return l.full() }

func (l partLog) Save(key, value []byte) {
	l.change(l.part, key, value)
	l.charge(len(key) + len(value))
}

func (h held) log(s *Step) partLog { return partLog{s, h.part} }

// valueOf gives a record's field as it is remembered, or nil if it is null.
func (h held) valueOf(r *Record, field api.Field, spelled bool) (scalar.Tuple, error) {
	v, err := r.Fields.Value(field)
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s failed: %w", h.clause, err)
	case v.Kind == api.ValueNull:
		return nil, nil
	case len(v.Data) > maxHeldValueBytes:
		return nil, refused(fmt.Errorf("%v is over %d KiB long, which is all that %s takes",
			field, maxHeldValueBytes>>10, h.clause))
	case spelled:
		v = api.Value{Kind: api.ValueBytes, Data: scalar.Spelling(v)}
	}
	return scalar.NewTuple(v), nil
}

// admit refuses a record that cannot be remembered, or whose like may have been forgotten by the Side that it searches.
func (h held) admit(r *Record, searched *recall.Side) error {
	if through, forgot := searched.Forgot(int64(r.Event)); forgot {
		const reason = "it is late: %s has let go of records dated up to %s, among which it would have to look"
		return late(fmt.Errorf(reason, h.clause, through.Format(time.RFC3339Nano)))
	}
	if h.memory.AtLimit() {
		return refused(fmt.Errorf("it meets a limit: %s holds as much as its LIMIT BYTES allows", h.clause))
	}
	return nil
}

// hear moves a Side's time by a record. One that is retried has moved it before.
func hear(side *recall.Side, r *Record) {
	if r.Input.Retry == nil {
		side.Hear(int64(r.Event), order.Stamp(r.Ingest))
	}
}

// Due implements Holder.
func (h held) Due(journal.Time) order.Stamp { return h.memory.Due() }

// Flush implements Holder.
func (h held) Flush(s *Step) { h.memory.Flush(h.log(s)) }

// Restore implements Holder.
func (h held) Restore(c journal.Change) error {
	if c.Part != h.part {
		return nil
	}
	return h.memory.Restore(c.Key, c.Value)
}

// Snapshot implements Holder.
func (h held) Snapshot() iter.Seq[journal.Change] {
	return func(yield func(journal.Change) bool) {
		for key, value := range h.memory.Snapshot() {
			if !yield(journal.Change{Part: h.part, Key: key, Value: value}) {
				return
			}
		}
	}
}

// Size implements Holder.
func (h held) Size() (count int, bytes int64) { return h.memory.Size() }
