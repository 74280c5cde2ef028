package operate

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/tidwall/gjson"

	"github.com/whitewater-go/whitewater/internal/format/pane"
	"github.com/whitewater-go/whitewater/internal/value/extract"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/pipes/internal/journal"
)

// maxAhead is how far past its ingest time an event may be dated, and still move the watermark.
const maxAhead = time.Hour

// maxGroupBytesInAll bounds a group's length times the windows that a record lies in. It may
// revise them all in one Step, which must fit an entry.
const maxGroupBytesInAll = 1 << 20

var (
	errNoGroup   = errors.New("it has no value to group by")
	errNoValue   = fmt.Errorf("its value is not a number that fits in 64 bits and %d decimals", pane.Decimals)
	errLate      = errors.New("its window had closed")
	errKeyLimit  = errors.New("the window is at its limit of groups")
	errByteLimit = errors.New("the window is at its limit of bytes")
)

// Window totals records by group and pane. It belongs to one goroutine.
type Window struct {
	api.Windowing
	by    *api.Field
	emits bool
	rows

	// group is used again for each record.
	group []byte
}

// NewWindow makes a Window with no rows. One that emits has MaxLate or a Watermark.
func NewWindow(op api.Operation, emits bool) *Window {
	w := &Window{Windowing: *op.Windowing, by: op.Key, emits: emits}
	w.groups = map[pane.Group]int{}
	w.Idle = cmp.Or(w.Idle, new(api.DefaultWindowIdle))
	w.ByteLimit = cmp.Or(w.ByteLimit, new(int64(api.DefaultWindowBytes)))
	return w
}

// Take implements Stage. A record comes here at most once, so all its work can wait for Settle.
func (*Window) Take(*Step, *Record) error { return nil }

// Settle counts a record, and moves the watermark by it even if WHERE has filtered it out.
func (w *Window) Settle(s *Step, r *Record, verdict error) error {
	at := max(int64(r.Event), 0)
	if w.Time == api.IngestTime {
		at = int64(r.Ingest)
	}
	if verdict == nil {
		verdict = w.count(s, r, at)
	}
	if errors.Is(verdict, errDeferred) || r.Input.Retry != nil {
		return verdict
	}
	now := &s.entry.Time
	now.Heard = now.Clock
	switch {
	case w.Watermark == nil:
	case at-int64(r.Ingest) >= int64(maxAhead):
		s.counts().Future++
	default:
		now.Newest = max(now.Newest, at)
		now.Watermark = max(now.Watermark, at-int64(*w.Watermark))
	}
	return verdict
}

// count adds a record to each of its panes that still takes records.
func (w *Window) count(s *Step, r *Record, at int64) error {
	if err := w.setGroup(&r.Fields); err != nil {
		return err
	}
	first, last := w.openPanes(s.entry.Time, at)
	if first > last || w.MaxLate != nil && r.Event < r.Ingest-api.Nanos(*w.MaxLate) {
		// A pane that has only expired leaves no trace in the store.
		if w.MaxLate != nil || w.Watermark != nil {
			if refusal := w.add(s, pane.Late, pane.Amount{}); refusal != nil {
				w.countRefusal(s, refusal)
			}
		}
		return late(errLate)
	}
	amount, readable := w.amountOf(&r.Fields)
	if !readable {
		return errNoValue
	}
	var refusal error
	for i := range last - first + 1 {
		refusal = cmp.Or(w.add(s, first+i, amount), refusal)
	}
	if refusal != nil {
		w.countRefusal(s, refusal)
		return refused(refusal)
	}
	return nil
}

// openPanes gives the panes that hold a time and still take records. There are none if first is above last.
func (w *Window) openPanes(now journal.Time, at int64) (first, last int64) {
	step := int64(w.Step())
	last = at / step
	if at >= int64(w.Width) {
		first = (at-int64(w.Width))/step + 1
	}
	for first <= last && !w.takes(now, first) {
		first++
	}
	return first, last
}

// setGroup makes the record's group the present one.
func (w *Window) setGroup(record *extract.Record) error {
	var value api.Value
	if w.by != nil {
		value, _ = record.Value(*w.by)
		if value.Kind == api.ValueNull || value.Kind == api.ValueDecimal || value.Kind == api.ValueTimestamp {
			return errNoGroup
		}
		panesPerRecord := w.Width / w.Step()
		limit := min(api.MaxGroupBytes, int(maxGroupBytesInAll/panesPerRecord))
		if len(value.Data) > limit {
			return fmt.Errorf("its group is over %d bytes long", limit)
		}
	}
	w.group = pane.AppendGroup(w.group[:0], value)
	return nil
}

func (w *Window) amountOf(record *extract.Record) (pane.Amount, bool) {
	switch field := w.Aggregation.Value; {
	case w.Aggregation.Kind == api.Count:
		return pane.Amount{}, true
	case field.Kind != api.FieldProjection:
		value, _ := record.Value(*field)
		return pane.ParseAmount(value.Data)
	default:
		value := record.JSON(field.Path)
		if value.Type == gjson.String {
			return pane.ParseAmount(value.Str)
		}
		return pane.ParseAmount(value.Raw)
	}
}

// add counts a value for the present group in a pane, unless that needs a row which a limit refuses.
func (w *Window) add(s *Step, index int64, amount pane.Amount) error {
	revising := w.emits && index != pane.Late && w.closesAt(s.entry.Time, index) <= s.entry.Time.Clock
	r := w.find(index, revising, w.group)
	isNew := r == nil
	if isNew {
		r = &row{Row: pane.Row{Group: pane.Group(w.group), Pane: index, Amount: amount}}
		if err := w.checkLimits(r.Group); err != nil {
			return err
		}
	} else {
		r.Amount = w.combine(r.Amount, amount)
	}
	r.Count++
	if revising {
		w.emit(s, r)
	}
	w.touch(s, r)
	if isNew {
		w.insert(r)
	}
	return nil
}

// checkLimits refuses a new row of the group if LIMIT KEYS or LIMIT BYTES leaves no room for it.
func (w *Window) checkLimits(group pane.Group) error {
	if w.KeyLimit != nil && w.groups[group] == 0 && int64(len(w.groups)) >= *w.KeyLimit {
		return errKeyLimit
	}
	if w.bytes+w.panesCharge()+group.Charge() > *w.ByteLimit {
		return errByteLimit
	}
	return nil
}

// combine folds one more value into a row's sum, least or greatest.
func (w *Window) combine(total, value pane.Amount) pane.Amount {
	switch w.Aggregation.Kind {
	case api.Min:
		if value.Compare(total) < 0 {
			return value
		}
	case api.Max:
		if value.Compare(total) > 0 {
			return value
		}
	default:
		return total.Plus(value)
	}
	return total
}

// countRefusal adds one to the row that shows readers how many records a limit has refused.
func (w *Window) countRefusal(s *Step, refusal error) {
	group := pane.ByteCap
	if errors.Is(refusal, errKeyLimit) {
		group = pane.KeyCap
	}
	r := w.find(pane.Late, false, []byte(group))
	if r == nil {
		r = &row{Row: pane.Row{Group: group, Pane: pane.Late}}
		w.insert(r)
	}
	r.Count++
	w.touch(s, r)
}

var resultMetadata = map[string][]byte{api.WindowEmitted: yes}

// emit writes the row's next revision.
func (w *Window) emit(s *Step, r *row) {
	r.revision++
	result := r.Result(w.Windowing)
	result.Revision = r.revision
	result.StoreSequence = max(s.entry.StoreSequence, 1)
	payload, _ := json.Marshal(result) // plain data always encodes
	s.emit(api.Content{
		Key:       []byte(r.Group),
		Payload:   payload,
		Metadata:  resultMetadata,
		EventTime: new(result.End - 1),
	})
}
