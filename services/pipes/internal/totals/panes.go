package totals

import (
	"encoding/json"
	"errors"

	"github.com/whitewater-go/whitewater/internal/format/pane"
	"github.com/whitewater-go/whitewater/internal/value/extract"
	"github.com/whitewater-go/whitewater/internal/value/scalar"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/pipes/internal/journal"
)

// panes is the form that the protocol gives a window without COMPUTE: one group, a count and at most one aggregate.
// A row leaves the store when it is emitted.
type panes struct {
	api.Windowing
	by *api.Field
}

func (t *Totals) setPanes(d Definition) {
	t.panes = &panes{*d.Windowing, d.Key}
	t.form, t.rowBytes = t.panes, pane.PayloadBytes
	switch a := d.Aggregation; a.Kind {
	case api.Sum, api.Average:
		t.aggregates = []aggregate{{kind: api.Sum, field: *a.Value, numeric: true}}
	case api.Min, api.Max:
		t.aggregates = []aggregate{{kind: a.Kind, field: *a.Value, numeric: true, shown: 1}}
	default:
	}
}

func (p *panes) appendGroup(to []byte, record *extract.Record) ([]byte, error) {
	if p.by == nil {
		return pane.AppendGroup(to, api.Value{}), nil
	}
	v, err := record.Value(*p.by)
	return pane.AppendGroup(to, v), err
}

func (p *panes) appendKey(to, group []byte, start int64) []byte {
	return pane.AppendKey(to, group, pane.Number(p.Windowing, start))
}

func (p *panes) group(key string) string {
	group, _ := pane.CutKey(key)
	return string(group)
}

func (p *panes) row(r *row) pane.Row {
	row := pane.Row{Count: r.count}
	row.Group, row.Pane = pane.CutKey(r.key)
	for _, a := range r.accumulators {
		switch a := a.(type) {
		case *sum:
			row.Amount, row.Nulls = a.total.Reduced().String(), r.count-a.count
		case *extremes:
			if len(a.values) == 0 {
				row.Nulls = r.count
			} else {
				row.Amount = a.values[0].number.Reduced().String()
			}
		}
	}
	return row
}

func (p *panes) storeKey(r *row) []byte { return []byte(r.key) }

func (p *panes) stored(r *row) journal.Row { return journal.PaneRow(p.row(r)) }

var paneMetadata = map[string][]byte{api.WindowEmitted: []byte("true")}

func (p *panes) result(r *row, storeSequence uint64) api.Content {
	row := p.row(r)
	result := row.Result(p.Windowing)
	result.Revision, result.StoreSequence = r.revision, max(storeSequence, 1)
	payload, _ := json.Marshal(result) // plain data always encodes
	return api.Content{Key: []byte(row.Group), Payload: payload, Metadata: paneMetadata, EventTime: new(result.End - 1)}
}

// tally shows a refusal to the store's readers: in the group's row of late records, or in a limit's own row.
func (t *Totals) tally(step Step, refusal error) {
	// A window that has only expired leaves no trace in the store.
	if errors.Is(refusal, errClosed) && t.closing != notAtAll {
		refusal = t.addTally(step, pane.Group(t.inHand.group))
	}
	if errors.Is(refusal, errKeyLimit) {
		_ = t.addTally(step, pane.KeyCap) // no limit applies to it
	} else if errors.Is(refusal, errByteLimit) {
		_ = t.addTally(step, pane.ByteCap)
	}
}

func (t *Totals) addTally(step Step, group pane.Group) error {
	r := t.byKey[string(pane.AppendKey(t.key[:0], group, pane.Late))]
	if r == nil {
		r = newTally(group)
		switch {
		case r.exempt:
		case t.keyLimit > 0 && t.groups[string(group)] == 0 && len(t.groups) >= t.keyLimit:
			return errKeyLimit
		case t.bytes+t.size(r) > t.byteLimit:
			return errByteLimit
		}
		t.insert(r)
	}
	r.count++
	r.stale = true
	t.touch(step, r)
	return nil
}

func newTally(group pane.Group) *row {
	key := string(pane.AppendKey(nil, group, pane.Late))
	exempt := group == pane.KeyCap || group == pane.ByteCap
	return &row{key: key, id: key, span: span{dawn, never}, flags: flags{tally: true, exempt: exempt}}
}

// fromPane makes a row of one that format 1 journaled, in which every record had a value.
func (t *Totals) fromPane(old pane.Row, revision uint64) (*row, error) {
	r := newTally(old.Group)
	if old.Pane != pane.Late {
		w := t.panes.Windowing
		r = t.newRow(string(old.Key()), span{pane.Start(w, old.Pane), pane.End(w, old.Pane)})
	}
	r.count, r.revision = old.Count, revision
	r.closed, r.stored = revision > 0, revision == 0
	amount, err := scalar.ParseNumber(old.Amount)
	for _, a := range r.accumulators {
		a.add(new(numberValue(amount)), nil)
		if s, ok := a.(*sum); ok {
			s.count = old.Count
		}
	}
	return r, err
}

// Upgrade goes on from the one watermark of format 1, after Reads. It does nothing once there is any other.
func (t *Totals) Upgrade(old journal.Time) {
	if t.began != 0 || old.Heard == 0 {
		return
	}
	t.clock, t.began, t.headDirty = max(t.clock, int64(old.Clock)), int64(old.Heard), true
	for _, s := range t.sources {
		s.newest = min(old.Newest, t.began)
		s.settled, s.heard, s.dirty = s.newest, t.began, true
	}
	// That format forgot a window as soon as it was emitted, or its grace was over.
	if t.emits && t.closing == byClock {
		t.raiseFloor(t.mark())
	} else if t.emits && old.Watermark > 0 {
		t.raiseFloor(minus(old.Watermark, t.grace))
	}
}
