package parquetrows

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/google/uuid"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/whitewater-go/whitewater/internal/files/tabular"
	"github.com/whitewater-go/whitewater/internal/value/scalar"
)

// leafWriter writes a value that is not null as JSON. With an error it still writes something.
type leafWriter func(to []byte, v parquet.Value) ([]byte, error)

const secondsADay = 24 * 60 * 60

func writerOf(t parquet.Type, element format.SchemaElement) leafWriter {
	// The library has no Type for these two.
	if _, isHalf := element.LogicalType.Value.(*format.Float16Type); isHalf {
		return writeHalf
	}
	if element.ConvertedType.Valid && element.ConvertedType.V == deprecated.Interval {
		return writeInterval
	}
	if t.LogicalType() == nil {
		return writePhysical
	}
	switch logical := t.LogicalType().Value.(type) {
	case *format.StringType, *format.EnumType:
		return writeText
	case *format.JsonType:
		return writeJSON
	case *format.UUIDType:
		return quoted(func(v parquet.Value) string { return uuid.UUID(v.ByteArray()).String() })
	case *format.DecimalType:
		return func(to []byte, v parquet.Value) ([]byte, error) { return writeDecimal(to, v, logical.Scale) }
	case *format.DateType:
		return quoted(func(v parquet.Value) string {
			return time.Unix(integer(v)*secondsADay, 0).UTC().Format(time.DateOnly)
		})
	case *format.TimeType:
		return timeWriter(logical.Unit, "15:04:05.999999999")
	case *format.TimestampType:
		if !logical.IsAdjustedToUTC {
			return timeWriter(logical.Unit, "2006-01-02T15:04:05.999999999")
		}
		return timeWriter(logical.Unit, time.RFC3339Nano)
	case *format.IntType:
		if !logical.IsSigned {
			return writeUnsigned
		}
	}
	return writePhysical
}

func quoted(spell func(parquet.Value) string) leafWriter {
	return func(to []byte, v parquet.Value) ([]byte, error) { return tabular.AppendText(to, spell(v)), nil }
}

func integer(v parquet.Value) int64 {
	if v.Kind() == parquet.Int32 {
		return int64(v.Int32())
	}
	return v.Int64()
}

func timeWriter(unit format.TimeUnit, layout string) leafWriter {
	tick := int64(unit.Value.Duration())
	perSecond := int64(time.Second) / tick
	return quoted(func(v parquet.Value) string {
		return time.Unix(integer(v)/perSecond, integer(v)%perSecond*tick).UTC().Format(layout)
	})
}

func writePhysical(to []byte, v parquet.Value) ([]byte, error) {
	switch v.Kind() {
	case parquet.Boolean:
		return strconv.AppendBool(to, v.Boolean()), nil
	case parquet.Int32, parquet.Int64:
		return strconv.AppendInt(to, integer(v), 10), nil
	case parquet.Int96: // the timestamp of Spark and Impala: nanoseconds into a Julian day
		const dayOf1970 = 2_440_588
		parts := v.Int96()
		t := time.Unix((int64(parts[2])-dayOf1970)*secondsADay, int64(parts[1])<<32|int64(parts[0]))
		return tabular.AppendText(to, t.UTC().Format(time.RFC3339Nano)), nil
	case parquet.Float:
		return appendFloat(to, float64(v.Float()), 32), nil
	case parquet.Double:
		return appendFloat(to, v.Double(), 64), nil
	case parquet.ByteArray, parquet.FixedLenByteArray:
		return append(base64.StdEncoding.AppendEncode(append(to, '"'), v.ByteArray()), '"'), nil
	}
	return append(to, "null"...), nil
}

func writeUnsigned(to []byte, v parquet.Value) ([]byte, error) {
	if v.Kind() == parquet.Int32 {
		return strconv.AppendUint(to, uint64(v.Uint32()), 10), nil
	}
	return strconv.AppendUint(to, v.Uint64(), 10), nil
}

// appendFloat writes what is no number as text, as PostgreSQL does in JSON.
func appendFloat(to []byte, f float64, bits int) []byte {
	switch size := math.Abs(f); {
	case math.IsNaN(f):
		return append(to, `"NaN"`...)
	case math.IsInf(f, 1):
		return append(to, `"Infinity"`...)
	case math.IsInf(f, -1):
		return append(to, `"-Infinity"`...)
	case f != 0 && (size < 1e-6 || size >= 1e21):
		return strconv.AppendFloat(to, f, 'e', -1, bits)
	}
	return strconv.AppendFloat(to, f, 'f', -1, bits)
}

func writeHalf(to []byte, v parquet.Value) ([]byte, error) {
	bits := binary.LittleEndian.Uint16(v.ByteArray())
	exponent, fraction := int(bits>>10&0x1f), float64(bits&0x3ff)
	var f float64
	switch {
	case exponent == 0:
		f = math.Ldexp(fraction, -24)
	case exponent < 0x1f:
		f = math.Ldexp(fraction+1024, exponent-25)
	case fraction == 0:
		f = math.Inf(1)
	default:
		f = math.NaN()
	}
	if bits>>15 == 1 {
		f = -f
	}
	return appendFloat(to, f, 32), nil
}

// writeInterval writes months, days and milliseconds in ISO 8601.
func writeInterval(to []byte, v parquet.Value) ([]byte, error) {
	part := func(i int) int64 { return int64(binary.LittleEndian.Uint32(v.ByteArray()[4*i:])) }
	return fmt.Appendf(to, `"P%dM%dDT%vS"`, part(0), part(1), scalar.Scaled(part(2), 3).Reduced()), nil
}

func writeText(to []byte, v parquet.Value) ([]byte, error) {
	to = tabular.AppendText(to, string(v.ByteArray()))
	if !utf8.Valid(v.ByteArray()) {
		return to, scalar.ErrNotText
	}
	return to, nil
}

func writeJSON(to []byte, v parquet.Value) ([]byte, error) {
	buffer := bytes.NewBuffer(to)
	if !utf8.Valid(v.ByteArray()) || json.Compact(buffer, v.ByteArray()) != nil {
		return tabular.AppendText(to, string(v.ByteArray())), errors.New("it is not JSON, though its column says so")
	}
	return buffer.Bytes(), nil
}

func writeDecimal(to []byte, v parquet.Value, scale int32) ([]byte, error) {
	short := v.Kind() == parquet.Int32 || v.Kind() == parquet.Int64
	switch {
	case scale < 0 || scale > scalar.MaxDigits || !short && len(v.ByteArray()) > scalar.MaxDigits:
		return append(to, "null"...), scalar.ErrRange
	case short:
		return scalar.Scaled(integer(v), scale).Append(to), nil
	}
	data := v.ByteArray()
	digits := new(big.Int).SetBytes(data)
	if len(data) > 0 && data[0] >= 0x80 { // two's complement
		digits.Sub(digits, new(big.Int).Lsh(big.NewInt(1), uint(8*len(data))))
	}
	n, err := scalar.ParseNumber(fmt.Sprintf("%ve-%d", digits, scale))
	return n.Append(to), err
}
