package parquetrows

import (
	"bytes"
	"time"

	"github.com/tidwall/gjson"

	"github.com/whitewater-go/whitewater/internal/value/scalar"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// Kind is the type of a column that is written.
type Kind int

// The Kinds. Each holds its values exactly.
const (
	Text Kind = iota
	Bytes
	Boolean
	Integer
	// ShortDecimal has 18 digits, and Decimal 38.
	ShortDecimal
	Decimal
	Double
	Micros
	Nanos
	// JSON is for objects, arrays, and values of several kinds.
	JSON
	// LongNumber is JSON too. It is for numbers that no type of Parquet's usual readers can hold.
	LongNumber
)

const (
	shortDigits = 18
	// MaxDigits is the widest decimal that Spark, DuckDB and Arrow's usual type read exactly.
	MaxDigits = 38
)

// Column is one that is written. Decimals is for the kinds of decimal.
type Column struct {
	Name     string
	Kind     Kind
	Decimals int
}

// Tally is what a column's values have been so far.
type Tally struct {
	booleans, numbers, texts, nested bool
	// whole and decimals count the most digits before and after a point.
	whole, decimals                    int
	notInteger, notDouble, notDecimal  bool
	notTime, belowMicros, outsideNanos bool
	scratch                            []byte
}

// Add counts a value.
func (t *Tally) Add(value gjson.Result) {
	switch value.Type {
	case gjson.True, gjson.False:
		t.booleans = true
	case gjson.Number:
		t.numbers = true
		t.addNumber(value.Raw)
	case gjson.String:
		t.texts = true
		t.addTime(value.Str)
	case gjson.JSON:
		t.nested = true
	case gjson.Null:
	}
}

func (t *Tally) addNumber(text string) {
	n, err := scalar.ParseNumber(text)
	if err != nil {
		t.notInteger, t.notDouble, t.notDecimal = true, true, true
		return
	}
	t.scratch = n.Append(t.scratch[:0])
	whole, _, _ := bytes.Cut(bytes.TrimLeft(t.scratch, "-0"), []byte{'.'})
	t.whole, t.decimals = max(t.whole, len(whole)), max(t.decimals, int(n.Decimals()))
	_, fits := n.Int64()
	t.notInteger = t.notInteger || !fits
	const alwaysExact = 15
	if !t.notDouble && len(t.scratch) > alwaysExact {
		back, err := scalar.Float(n.Float64())
		t.notDouble = err != nil || back.Cmp(n) != 0
	}
}

func (t *Tally) addTime(text string) {
	if t.notTime {
		return
	}
	at, err := scalar.ParseTime(text, nil)
	t.notTime = err != nil
	t.belowMicros = t.belowMicros || at.Nanosecond()%int(time.Microsecond) != 0
	t.outsideNanos = t.outsideNanos || !time.Unix(0, at.UnixNano()).Equal(at)
}

// Column gives the type that holds all of the values. declared is that of a table's column, or empty.
func (t *Tally) Column(name string, declared api.ColumnType) Column {
	booleans := t.booleans || declared == api.ColumnBoolean
	numbers := t.numbers || declared == api.ColumnInteger || declared == api.ColumnDecimal
	texts := t.texts || declared == api.ColumnTimestamp || declared == api.ColumnBytes
	c := Column{Name: name}
	switch {
	case t.nested || booleans && (numbers || texts) || numbers && texts:
		c.Kind = JSON
	case booleans:
		c.Kind = Boolean
	case numbers:
		c.Kind, c.Decimals = t.numberKind(declared), t.decimals
	case declared == api.ColumnBytes:
		c.Kind = Bytes
	case !texts || t.notTime || declared == api.ColumnString:
	case !t.belowMicros:
		c.Kind = Micros
	case !t.outsideNanos:
		c.Kind = Nanos
	}
	return c
}

func (t *Tally) numberKind(declared api.ColumnType) Kind {
	switch digits := t.whole + t.decimals; {
	case !t.notInteger && (declared == api.ColumnInteger || declared != api.ColumnDecimal && t.decimals == 0):
		return Integer
	case digits <= shortDigits && !t.notDecimal:
		return ShortDecimal
	case digits <= MaxDigits && !t.notDecimal:
		return Decimal
	case !t.notDouble && declared != api.ColumnDecimal:
		return Double
	}
	return LongNumber
}
