package totals

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/whitewater-go/whitewater/internal/value/extract"
	"github.com/whitewater-go/whitewater/internal/value/scalar"
	"github.com/whitewater-go/whitewater/pkg/api"
)

const (
	// valueBytes is what a value takes, apart from any text or long number.
	valueBytes = 96
	// shortDigits fit in a Number as it is.
	shortDigits = 38
	// maxDigits, before the point and after it, leave a sum or an average room within scalar.MaxDigits.
	maxDigits = scalar.MaxDigits - 60
)

// kind is a value's type, in the order that values sort. The journal holds these numbers.
type kind uint8

const (
	null kind = iota
	boolean
	number
	timestamp
	text
)

// value is an api.Value that compares quickly, and has the decimals that it was written with.
type value struct {
	kind kind
	// extra is what it takes beyond valueBytes.
	extra int32
	// number is also a timestamp's nanoseconds, and text also a boolean's or a timestamp's spelling.
	number scalar.Number
	text   string
}

func numberValue(n scalar.Number) value {
	v := value{kind: number, number: n}
	if digits := n.WholeDigits() + int(n.Decimals()); digits > shortDigits {
		v.extra = int32(digits)
	}
	return v
}

func valueOf(v api.Value) value {
	switch v = readable(v); v.Kind {
	case api.ValueBool:
		return value{kind: boolean, text: v.String()}
	case api.ValueTimestamp:
		t, _ := v.Time()
		return value{kind: timestamp, number: scalar.Nanos(t), text: v.Data}
	case api.ValueText:
		return value{kind: text, extra: int32(len(v.Data)), text: v.Data}
	default:
		return value{}
	}
}

// readable gives bytes as the text that they spell or, if they spell none, in base64.
func readable(v api.Value) api.Value {
	switch {
	case v.Kind != api.ValueBytes:
		return v
	case utf8.ValidString(v.Data):
		return api.TextValue(v.Data)
	}
	return api.TextValue(base64.StdEncoding.EncodeToString([]byte(v.Data)))
}

func (v *value) compare(w *value) int {
	switch {
	case v.kind != w.kind:
		return cmp.Compare(v.kind, w.kind)
	case v.kind == number || v.kind == timestamp:
		return v.number.Cmp(w.number)
	}
	return strings.Compare(v.text, w.text)
}

// kept is a copy that does not hold on to the payload.
func (v *value) kept() value {
	kept := *v
	kept.text = strings.Clone(v.text)
	return kept
}

func (v *value) appendJSON(to []byte) []byte {
	switch v.kind {
	case null:
		return append(to, "null"...)
	case boolean:
		return append(to, v.text...)
	case number:
		return v.number.Append(to)
	default:
		return scalar.AppendJSON(to, api.TextValue(v.text))
	}
}

// readValues gives a fact its values. Where one would be ranked among numbers in its targets, it must be a number.
func (t *Totals) readValues(f *fact, record *extract.Record, targets []target) (err error) {
	f.values = slices.Grow(f.values[:0], len(t.aggregates))[:len(t.aggregates)]
	for i := range t.aggregates {
		a := &t.aggregates[i]
		f.values[i], err = a.read(record)
		if k := f.values[i].kind; k != null && k != number && ranksNumbers(targets, i) {
			f.values[i], err = a.readNumber(record)
		}
		if err != nil {
			return err
		}
		if int(f.values[i].extra) > a.valueLimit {
			return fmt.Errorf("%w: %v is over %d bytes long", ErrLimit, a.field, a.valueLimit)
		}
	}
	return nil
}

// ranksNumbers reports whether an aggregate is a MIN, MAX or TOP that has had a number in one of the targets.
func ranksNumbers(targets []target, aggregate int) bool {
	for i := range targets {
		for _, r := range targets[i].rows {
			if r == nil {
				continue
			}
			if x, ok := r.accumulators[aggregate].(*extremes); ok && x.holdsNumbers() {
				return true
			}
		}
	}
	return false
}

func (a *aggregate) read(record *extract.Record) (value, error) {
	if a.field.Kind == api.FieldProjection && a.field.Type == "" {
		switch found := record.JSON(a.field.Path); {
		case found.Type == gjson.Number:
			if n, err := scalar.ParseNumber(found.Raw); err == nil {
				return a.bounded(n)
			}
		case found.Type == gjson.String && !a.numeric && utf8.ValidString(found.Str):
			return valueOf(api.TextValue(found.Str)), nil
		}
	}
	if !a.numeric {
		v, err := record.Value(a.field)
		return valueOf(v), err
	}
	return a.readNumber(record)
}

func (a *aggregate) readNumber(record *extract.Record) (value, error) {
	n, present, err := record.Number(a.field)
	if !present {
		return value{}, err
	}
	return a.bounded(n)
}

func (a *aggregate) bounded(n scalar.Number) (value, error) {
	v := numberValue(n)
	if v.extra > 0 && max(n.WholeDigits(), int(n.Decimals())) > maxDigits {
		return v, fmt.Errorf("%w: %v has over %d digits before or after its point", ErrLimit, a.field, maxDigits)
	}
	return v, nil
}
