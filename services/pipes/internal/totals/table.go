package totals

import (
	"encoding/json"
	"strconv"
	"strings"
	"unicode"

	"github.com/whitewater-go/whitewater/internal/value/extract"
	"github.com/whitewater-go/whitewater/internal/value/scalar"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/pipes/internal/journal"
)

const (
	// onlyKey is that of the one row of a table with no groups and no windows.
	onlyKey = "total"
	// startBytes end the key of a row that has a window.
	startBytes = 9
	// maxReadableGroupBytes fit in a row's key even if each takes six to spell.
	maxReadableGroupBytes = api.MaxRowKeyBytes / 10
	// tableRowBytes is what a row takes, apart from its key and its aggregates.
	tableRowBytes = 128
)

// table is the form of COMPUTE: a JSON object under the primary key of its groups and its window's start.
type table struct {
	api.Compute
	// calendar is nil if there are no windows.
	calendar *calendar
	plain    bool
}

func (t *Totals) setTable(d Definition) error {
	t.table = &table{Compute: *d.Compute}
	if t.windowed {
		t.table.calendar = &t.calendar
	}
	for _, named := range d.Compute.Aggregates {
		if named.Kind == api.Count {
			continue
		}
		a := aggregate{kind: named.Kind, field: *named.Field, numeric: named.Field.Type == api.AsNumber, counted: true}
		switch a.kind {
		case api.Sum, api.Average:
			a.numeric = true
		case api.Distinct:
			a.counted = d.View
		case api.Percentile:
			percent, err := scalar.Float(named.Percent)
			if err == nil {
				a.fraction, err = percent.Quo(scalar.Int(100))
			}
			if err != nil {
				return err
			}
			a.numeric, a.shown = true, 1
		default:
			a.shown = max(named.N, 1)
		}
		t.aggregates = append(t.aggregates, a)
	}
	t.form, t.rowBytes = t.table, tableRowBytes+valueBytes*len(t.aggregates)
	return nil
}

func (f *table) appendGroup(to []byte, record *extract.Record) ([]byte, error) {
	for _, by := range f.By {
		v, err := record.Value(by.Field)
		if err != nil {
			return to, err
		}
		to = scalar.AppendKey(to, readable(v))
	}
	return to, nil
}

func (f *table) appendKey(to, group []byte, start int64) []byte {
	switch {
	case f.calendar != nil:
		return scalar.AppendKey(append(to, group...), api.IntValue(start))
	case len(group) == 0:
		return append(to, onlyKey...)
	}
	return append(to, group...)
}

func (f *table) group(key string) string {
	switch {
	case len(f.By) == 0:
		return ""
	case f.calendar != nil:
		return key[:len(key)-startBytes]
	}
	return key
}

func (f *table) groupValues(r *row) []api.Value {
	values := scalar.Tuple(append([]byte(f.group(r.key)), scalar.NewTuple()...)).Values()
	for i, v := range values {
		if f.By[i].Field.Type == api.AsTimestamp && v.Kind != api.ValueNull {
			nanos, _ := scalar.NumberOf(v) // a timestamp's key is a number
			at, _ := scalar.FromNanos(nanos)
			values[i] = api.TimestampValue(at)
		}
	}
	return values
}

// appendName begins a member of an object. No column's name needs escaping.
func appendName(to []byte, name string) []byte {
	if len(to) > 1 {
		to = append(to, ',')
	}
	return append(append(append(to, '"'), name...), '"', ':')
}

// identity is the start of a row's object: its groups and its window.
func (f *table) identity(r *row, groups []api.Value) []byte {
	object := append(make([]byte, 0, weight(r)+64), '{')
	for i, v := range groups {
		object = scalar.AppendJSON(appendName(object, f.By[i].Name), v)
	}
	if f.calendar != nil {
		object = append(f.calendar.appendTime(append(appendName(object, api.WindowStart), '"'), r.start), '"')
		object = append(f.calendar.appendTime(append(appendName(object, api.WindowEnd), '"'), r.end), '"')
	}
	return object
}

func (f *table) payload(r *row, groups []api.Value) []byte {
	object, accumulators := f.identity(r, groups), r.accumulators
	for _, a := range f.Aggregates {
		object = appendName(object, a.Name)
		if a.Kind == api.Count {
			object = strconv.AppendUint(object, r.count, 10)
		} else {
			object, accumulators = accumulators[0].appendJSON(object), accumulators[1:]
		}
	}
	return append(object, '}')
}

// readableKey is the groups and the window's start, with slashes between: Queens/cash/2019-03-10T00:00:00-05:00.
// Text that could be taken for anything else is in quotes, so no two rows have one key.
func (f *table) readableKey(r *row, groups []api.Value) (key []byte) {
	for i, v := range groups {
		if v.Kind == api.ValueTimestamp || v.Kind == api.ValueText && isPlain(v.Data, f.By[i].AlwaysText()) {
			key = append(key, v.Data...)
		} else {
			key = scalar.AppendJSON(key, v)
		}
		key = append(key, '/')
	}
	switch {
	case f.calendar != nil:
		return f.calendar.appendTime(key, r.start)
	case len(key) == 0:
		return []byte(onlyKey)
	}
	return key[:len(key)-1]
}

func isPlain(text string, alwaysText bool) bool {
	special := func(r rune) bool { return r == '/' || r == '"' || unicode.IsControl(r) }
	if text == "" || text == "null" || strings.ContainsFunc(text, special) {
		return false
	}
	return alwaysText || !json.Valid([]byte(text))
}

// UseReadableKeys gives a table's rows the keys that emitted ones have, as suits a store with no primary key.
func (t *Totals) UseReadableKeys(use bool) {
	if t.table == nil {
		return
	}
	if t.table.plain = use; use {
		t.groupLimit = min(t.groupLimit, maxReadableGroupBytes)
	}
}

func (f *table) storeKey(r *row) []byte {
	if f.plain {
		return f.readableKey(r, f.groupValues(r))
	}
	return []byte(r.key)
}

func (f *table) stored(r *row) journal.Row {
	return journal.Row{Key: f.storeKey(r), Payload: f.payload(r, f.groupValues(r))}
}

func (f *table) result(r *row, _ uint64) api.Content {
	groups := f.groupValues(r)
	return api.Content{
		Key: f.readableKey(r, groups), Payload: f.payload(r, groups), EventTime: f.eventTime(r),
		Metadata: map[string][]byte{
			api.WindowEmitted:  []byte("true"),
			api.WindowRevision: strconv.AppendUint(nil, r.revision, 10),
		},
	}
}

var tombstoneMetadata = map[string][]byte{api.WindowEmitted: []byte("true"), api.Tombstone: []byte("true")}

// tombstone has the row's primary key as its payload, for a store that goes by that.
func (f *table) tombstone(r *row) api.Content {
	groups := f.groupValues(r)
	return api.Content{
		Key: f.readableKey(r, groups), Payload: append(f.identity(r, groups), '}'), EventTime: f.eventTime(r),
		Metadata: tombstoneMetadata,
	}
}

// eventTime is the window's last moment, if there is one.
func (f *table) eventTime(r *row) *api.Nanos {
	if f.calendar == nil {
		return nil
	}
	return new(api.Nanos(r.end - 1))
}
