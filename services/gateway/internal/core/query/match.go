package query

import (
	"fmt"
	"slices"

	"github.com/whitewater-go/whitewater/internal/rpc/indexrpc"
	"github.com/whitewater-go/whitewater/internal/value/scalar"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// match is the entries that a query's values find, once they are read as what they are compared with.
type match struct {
	// spans are in order. There are several where a value could be either a number or a text.
	spans []scalar.Span
	// doubt, if set, is where entries would lie that the query may have meant too.
	doubt *doubt
	// warnings need no look at the entries.
	warnings []api.Warning
}

// doubt is entries whose value at a place is of another kind than the query's.
type doubt struct {
	spans  []scalar.Span
	place  int
	target scalar.Target
}

// warning tells of the doubtful entry that was found.
func (d doubt) warning(entry []byte) api.Warning {
	tuple, _ := scalar.CutTuple(entry)
	found := tuple.Values()[d.place]
	kind, asked, as := "numbers", "text", "TEXT"
	if found.Kind == api.ValueText {
		kind, asked, as = "text", "numbers", "NUMBER"
	}
	message := fmt.Sprintf("%s holds %s, such as %.40s, which a query for %s passes over",
		d.target.Name, kind, found, asked)
	if d.target.Extracted {
		message += "; a field defined AS " + as + " holds both alike"
	}
	return api.Warning{Code: api.WarnTypes, Message: message}
}

// spansOf makes spans of each tuple.
func spansOf(tuples [][]api.Value, spanOf func(tuple []api.Value) []scalar.Span) (spans []scalar.Span) {
	for _, tuple := range tuples {
		spans = append(spans, spanOf(tuple)...)
	}
	return spans
}

func matchEqual(targets []scalar.Target, values []api.Value) (match, error) {
	tuples, err := scalar.Readings(targets, values)
	equal := func(tuple []api.Value) []scalar.Span { return []scalar.Span{scalar.Equal(tuple...)} }
	return match{spans: spansOf(tuples, equal)}, err
}

// matchPrefix finds the leading values and, if partial is set, a text or bytes after them that begin so.
func matchPrefix(targets []scalar.Target, leading []api.Value, partial *string) (m match, _ error) {
	tuples, err := scalar.Readings(targets, leading)
	if err != nil {
		return m, err
	}
	next := targets[len(leading)]
	var spanOf func(tuple []api.Value, partial string) scalar.Span
	switch {
	case partial == nil:
		m.spans = spansOf(tuples, func(tuple []api.Value) []scalar.Span {
			return []scalar.Span{scalar.Continuing(scalar.Leading(tuple...))}
		})
		return m, nil
	case next.Type == api.ColumnBytes:
		spanOf = scalar.BytesPrefixed
	case next.Type == api.ColumnString || next.Type == "":
		spanOf = scalar.TextPrefixed
	default:
		return m, api.Errorf(api.InvalidRequest, "%s holds %s, and only text or bytes can begin with %.40q",
			next.Name, next.Holds(), *partial).WithRemedy("ask for a range, or define the field AS TEXT")
	}
	m.spans = spansOf(tuples, func(tuple []api.Value) []scalar.Span { return []scalar.Span{spanOf(tuple, *partial)} })
	if next.Type == "" && spellsNumber(api.TextValue(*partial)) {
		m.doubt = &doubt{spans: spansOf(tuples, numbers), place: len(leading), target: next}
	}
	return m, nil
}

// matchRange finds the leading values and one after them within the bounds, of which one may be nil.
func matchRange(targets []scalar.Target, leading []api.Value, lower, upper *api.Bound) (m match, _ error) {
	tuples, err := scalar.Readings(targets, leading)
	if err != nil {
		return m, err
	}
	next := targets[len(leading)]
	from, to, err := next.Bounds(lower, upper)
	if err != nil {
		return m, err
	}
	given, read := valuesOf(lower, upper), valuesOf(from, to)
	m.spans = spansOf(tuples, func(tuple []api.Value) []scalar.Span {
		span := scalar.Between(tuple, from, to)
		switch {
		case len(read) == 2 || read[0].Kind == api.ValueNull:
		case next.Type == "" && !next.Extracted && given[0].Kind != api.ValueUntyped:
			// Its writers chose the kinds, and the protocol's order runs through them all.
			span = span.Within(scalar.Span{From: scalar.OfKind(tuple, api.ValueNull).To})
		default:
			span = span.Within(scalar.OfKind(tuple, read[0].Kind))
		}
		return []scalar.Span{span}
	})
	switch {
	case !all(given, spellsNumber):
	case next.Type == api.ColumnBytes && next.Extracted && !all(given, isText):
		m.warnings = []api.Warning{{Code: api.WarnTypes, Message: next.Name +
			" holds bytes, among which 10 comes before 9; a field defined AS NUMBER is compared as a number"}}
	case next.Type != "":
	case all(read, isNumber):
		m.doubt = &doubt{spans: spansOf(tuples, textsOfDigits), place: len(leading), target: next}
	case all(read, isText) && !all(given, isText):
		m.doubt = &doubt{spans: spansOf(tuples, numbers), place: len(leading), target: next}
	}
	return m, nil
}

func valuesOf(bounds ...*api.Bound) (values []api.Value) {
	for _, b := range bounds {
		if b != nil {
			values = append(values, b.Value)
		}
	}
	return values
}

func all(values []api.Value, holds func(api.Value) bool) bool {
	return !slices.ContainsFunc(values, func(v api.Value) bool { return !holds(v) })
}

func isNumber(v api.Value) bool { return v.Kind == api.ValueInt || v.Kind == api.ValueDecimal }

func isText(v api.Value) bool { return v.Kind == api.ValueText || v.Kind == api.ValueBytes }

func spellsNumber(v api.Value) bool {
	_, err := scalar.ParseNumber(scalar.Spelling(v))
	return err == nil
}

func numbers(leading []api.Value) []scalar.Span {
	return []scalar.Span{scalar.OfKind(leading, api.ValueInt)}
}

// textsOfDigits holds the texts that begin as a number does.
func textsOfDigits(leading []api.Value) (spans []scalar.Span) {
	for _, sign := range []string{"+", "-", ".", ""} {
		first, last := scalar.TextPrefixed(leading, sign+"0"), scalar.TextPrefixed(leading, sign+"9")
		spans = append(spans, scalar.Span{From: first.From, To: last.To})
	}
	return spans
}

// probe asks for the first doubtful entry, but not for its row.
func (d doubt) probe(named *uint8) indexrpc.Selection {
	return indexrpc.Selection{Named: named, Only: d.spans, Limit: 1, RowOptions: api.RowOptions{Count: true}}
}
