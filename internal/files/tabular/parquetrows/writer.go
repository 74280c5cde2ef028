package parquetrows

import (
	"encoding/base64"
	"fmt"
	"io"
	"math/big"
	"strings"

	"github.com/parquet-go/parquet-go"
	"github.com/tidwall/gjson"

	"github.com/whitewater-go/whitewater/internal/value/scalar"
)

const (
	// groupBytes of values make a row group, which is held in memory until it is whole.
	groupBytes = 32 << 20
	// pageBytes are shared among the columns' open pages.
	pageBytes    = 8 << 20
	decimalBytes = 16
)

// Writer writes rows whose values a Tally has seen.
type Writer struct {
	out     *parquet.GenericWriter[any] // its rows have no Go type
	columns []Column
	row     parquet.Row
	held    int
}

// ordered is a group whose fields keep their order, where the library's sorts them.
type ordered struct {
	parquet.Group
	fields []parquet.Field
}

func (o ordered) Fields() []parquet.Field { return o.fields }

// NewWriter uses only the page format and encodings that every reader has.
func NewWriter(out io.Writer, columns []Column) *Writer {
	var root ordered
	for _, c := range columns {
		root.fields = append(root.fields, parquet.Group{c.Name: parquet.Optional(c.node())}.Fields()...)
	}
	return &Writer{columns: columns, out: parquet.NewGenericWriter[any](out,
		parquet.NewSchema("row", root),
		parquet.Compression(&parquet.Snappy),
		parquet.DataPageVersion(1),
		parquet.DataPageStatistics(false),
		parquet.DefaultEncodingFor(parquet.ByteArray, &parquet.Plain),
		parquet.PageBufferSize(min(parquet.DefaultPageBufferSize, pageBytes/len(columns))),
	)}
}

func (c Column) node() parquet.Node {
	switch c.Kind {
	case Bytes:
		return parquet.Leaf(parquet.ByteArrayType)
	case Boolean:
		return parquet.Leaf(parquet.BooleanType)
	case Integer:
		return parquet.Int(64)
	case ShortDecimal:
		return parquet.Decimal(c.Decimals, shortDigits, parquet.Int64Type)
	case Decimal:
		return parquet.Decimal(c.Decimals, MaxDigits, parquet.FixedLenByteArrayType(decimalBytes))
	case Double:
		return parquet.Leaf(parquet.DoubleType)
	case Micros:
		return parquet.Timestamp(parquet.Microsecond)
	case Nanos:
		return parquet.Timestamp(parquet.Nanosecond)
	case JSON, LongNumber:
		return parquet.JSON()
	default:
		return parquet.String()
	}
}

// Write takes a value for each column.
func (w *Writer) Write(values []gjson.Result) error {
	w.row = w.row[:0]
	for i, value := range values {
		w.held += 8 + max(len(value.Raw), len(value.Str))
		if value.Type == gjson.Null {
			w.row = append(w.row, parquet.NullValue().Level(0, 0, i))
			continue
		}
		v, err := w.columns[i].value(value)
		if err != nil {
			return fmt.Errorf("the column %.60q: %w", w.columns[i].Name, err)
		}
		w.row = append(w.row, v.Level(0, 1, i))
	}
	if _, err := w.out.WriteRows([]parquet.Row{w.row}); err != nil || w.held < groupBytes {
		return err
	}
	w.held = 0
	return w.out.Flush()
}

// Close writes the footer.
func (w *Writer) Close() error { return w.out.Close() }

func (c Column) value(value gjson.Result) (parquet.Value, error) {
	switch c.Kind {
	case Text:
		return parquet.ByteArrayValue([]byte(value.Str)), nil
	case Bytes:
		data, err := base64.StdEncoding.DecodeString(value.Str)
		return parquet.ByteArrayValue(data), err
	case Boolean:
		return parquet.BooleanValue(value.Bool()), nil
	case Micros, Nanos:
		t, err := scalar.ParseTime(value.Str, nil)
		if c.Kind == Nanos {
			return parquet.Int64Value(t.UnixNano()), err
		}
		return parquet.Int64Value(t.UnixMicro()), err
	case JSON, LongNumber:
		return parquet.ByteArrayValue([]byte(value.Raw)), nil
	default:
		return c.number(value.Raw)
	}
}

func (c Column) number(text string) (parquet.Value, error) {
	n, err := scalar.ParseNumber(text)
	if err == nil && (c.Kind == ShortDecimal || c.Kind == Decimal) {
		n, err = n.Mul(scalar.Scaled(1, -int32(c.Decimals)))
	}
	switch c.Kind {
	case Double:
		return parquet.DoubleValue(n.Float64()), err
	case Decimal:
		whole, _, _ := strings.Cut(n.String(), ".")
		digits, _ := new(big.Int).SetString(whole, 10) // they are digits
		if digits.Sign() < 0 {
			digits.Add(digits, new(big.Int).Lsh(big.NewInt(1), 8*decimalBytes)) // two's complement
		}
		return parquet.FixedLenByteArrayValue(digits.FillBytes(make([]byte, decimalBytes))), err
	default:
		digits, _ := n.Int64() // the Tally saw that they fit
		return parquet.Int64Value(digits), err
	}
}
