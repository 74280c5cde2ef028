package avro

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"reflect"
	"time"

	hamba "github.com/hamba/avro/v2"
)

var (
	timeType     = reflect.TypeFor[time.Time]()
	durationType = reflect.TypeFor[time.Duration]()
	ratType      = reflect.TypeFor[big.Rat]()
)

// checkValue refuses a value that the library would encode as another. One of the wrong type is left to it.
func checkValue(schema hamba.Schema, v reflect.Value, depth int) error {
	if depth > maxDepth {
		return fmt.Errorf("it is nested more than %d deep", maxDepth)
	}
	if union, ok := schema.(*hamba.UnionSchema); ok {
		return checkBranch(union, v, depth)
	}
	for v.Kind() == reflect.Pointer || v.Kind() == reflect.Interface {
		v = v.Elem()
	}
	switch s := schema.(type) {
	case *hamba.RefSchema:
		return checkValue(s.Schema(), v, depth)
	case *hamba.RecordSchema:
		for _, field := range s.Fields() {
			if member := memberOf(v, field.Name()); member.IsValid() {
				if err := checkValue(field.Type(), member, depth+1); err != nil {
					return inField(field.Name(), err, depth)
				}
			}
		}
	case *hamba.ArraySchema:
		return checkItems(s.Items(), v, reflect.Slice, depth)
	case *hamba.MapSchema:
		return checkItems(s.Values(), v, reflect.Map, depth)
	default:
		return checkScalar(schema, v)
	}
	return nil
}

// inField names only the outermost fields, so that the error of a deep value stays short.
func inField(name string, err error, depth int) error {
	const named = 16
	if depth > named {
		return err
	}
	return fmt.Errorf("%s: %w", name, err)
}

// memberOf is not valid if the record has no such member.
func memberOf(record reflect.Value, name string) (member reflect.Value) {
	switch {
	case record.Kind() == reflect.Struct:
		if field, ok := fieldsOf(record.Type())[name]; ok {
			member, _ = record.FieldByIndexErr(field.Index) // the library refuses a nil embedded struct
		}
	case record.Kind() == reflect.Map && record.Type().Key().Kind() == reflect.String:
		member = record.MapIndex(reflect.ValueOf(name).Convert(record.Type().Key()))
	}
	return member
}

func checkItems(schema hamba.Schema, items reflect.Value, kind reflect.Kind, depth int) error {
	if items.Kind() != kind {
		return nil
	}
	for _, item := range items.Seq2() {
		if err := checkValue(schema, item, depth+1); err != nil {
			return err
		}
	}
	return nil
}

// branchNames are the branches of a union that the library tries for a bare value, in its order.
var branchNames = map[reflect.Type][]string{
	reflect.TypeFor[int](): {"int", "long"},
	timeType:               {"int.date", "long.timestamp-millis", "long.timestamp-micros"},
	durationType:           {"int.time-millis", "long.time-micros"},
}

// checkBranch checks a value against the branch that the library will take.
func checkBranch(union *hamba.UnionSchema, v reflect.Value, depth int) error {
	if v.Kind() == reflect.Interface {
		v = v.Elem()
	}
	if !v.IsValid() || v.Kind() == reflect.Pointer && v.IsNil() {
		return nil
	}
	names := branchNames[v.Type()]
	converter, converts := reflect.TypeAssert[hamba.UnionConverter](v)
	switch {
	case converts && v.Kind() == reflect.Pointer:
		held, err := converter.ToAny()
		if err != nil {
			return err
		}
		return checkValue(union, reflect.Indirect(reflect.ValueOf(held)), depth+1)
	case v.Kind() == reflect.Map && v.Len() == 1 && v.Type().Key().Kind() == reflect.String:
		key := v.MapKeys()[0]
		names, v = []string{key.String()}, v.MapIndex(key)
	case union.Nullable() && (v.Kind() == reflect.Pointer || v.Kind() == reflect.Slice):
		_, other := union.Indices()
		return checkValue(union.Types()[other], v, depth+1)
	case v.Type() == reflect.PointerTo(ratType):
		names = []string{"bytes.decimal"}
	}
	for _, name := range names {
		if branch, _ := union.Types().Get(name); branch != nil {
			return checkValue(branch, v, depth+1)
		}
	}
	return nil
}

func logicalOf(schema hamba.Schema) (logical hamba.LogicalSchema, name hamba.LogicalType) {
	if s, ok := schema.(hamba.LogicalTypeSchema); ok && s.Logical() != nil {
		return s.Logical(), s.Logical().Type()
	}
	return nil, ""
}

func checkScalar(schema hamba.Schema, v reflect.Value) error {
	logical, name := logicalOf(schema)
	decimal, isDecimal := logical.(*hamba.DecimalLogicalSchema)
	switch {
	case isDecimal && !v.IsValid():
		return errors.New("the decimal is nil")
	case isDecimal && v.CanConvert(ratType):
		return checkDecimal(new(v.Convert(ratType).Interface().(big.Rat)), decimal.Scale())
	case v.Kind() == reflect.Struct && v.CanConvert(timeType):
		return checkTime(v.Convert(timeType).Interface().(time.Time), name)
	case v.Kind() == reflect.Int64 && (name == hamba.TimeMillis || name == hamba.TimeMicros):
		return checkTimeOfDay(v, name)
	case v.Kind() == reflect.Int && schema.Type() == hamba.Int && !fitsInt(v.Int()):
		return fmt.Errorf("%d does not fit an int, which has 32 bits; use a long, and in a union an int64", v.Int())
	}
	return nil
}

func fitsInt(n int64) bool { return n >= math.MinInt32 && n <= math.MaxInt32 }

func checkDecimal(n *big.Rat, scale int) error {
	if places, exact := n.FloatPrec(); !exact || places > scale {
		return fmt.Errorf("%.40s has more than the schema's %d decimals; round it first", n.RatString(), scale)
	}
	return nil
}

// checkTime lets a timestamp lose what is finer than its unit, as nearly every reading of a clock must.
func checkTime(t time.Time, as hamba.LogicalType) error {
	const daySeconds = 24 * 60 * 60
	held := t
	switch as {
	case hamba.Date:
		held = time.Unix(int64(int32(t.Unix()/daySeconds))*daySeconds, 0).UTC()
		if held.Year() != t.Year() || held.YearDay() != t.YearDay() {
			return fmt.Errorf("%v would become the date %s; give midnight in UTC", t, held.Format(time.DateOnly))
		}
		return nil
	case hamba.TimestampMillis, hamba.LocalTimestampMillis:
		held = time.UnixMilli(t.UnixMilli())
	case hamba.TimestampMicros, hamba.LocalTimestampMicros:
		held = time.UnixMicro(t.UnixMicro())
	default:
	}
	if held.Unix() != t.Unix() {
		return fmt.Errorf("%v is too far from 1970 for a %s", t, as)
	}
	return nil
}

// checkTimeOfDay is for any int64, which the library takes for nanoseconds.
func checkTimeOfDay(v reflect.Value, as hamba.LogicalType) error {
	d, unit := time.Duration(v.Int()), time.Microsecond
	if as == hamba.TimeMillis {
		unit = time.Millisecond
	}
	switch {
	case as == hamba.TimeMillis && !fitsInt(d.Milliseconds()):
		return fmt.Errorf("%v is too long for a %s", d, as)
	case v.Type() != durationType && d%unit != 0:
		return fmt.Errorf("%d would be taken for nanoseconds, and cut; give a %s as a time.Duration", v.Int(), as)
	}
	return nil
}
