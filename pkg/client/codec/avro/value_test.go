package avro

import (
	"math/big"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

type row[T any] struct {
	V T `avro:"v"`
}

func rowOf(kind string) string {
	return `{"type":"record","name":"row","fields":[{"name":"v","type":` + kind + `}]}`
}

// trip encodes a value as one type, and decodes it as another.
func trip[Out, In any](t *testing.T, kind string, value In) (Out, error) {
	t.Helper()
	writer, err := Codec[row[In]](rowOf(kind))
	require.NoError(t, err)
	reader, err := Codec[row[Out]](rowOf(kind))
	require.NoError(t, err)
	var back row[Out]
	data, err := writer.Encode(row[In]{value})
	if err == nil {
		back, err = reader.Decode(data)
	}
	return back.V, err
}

func failure[T any](_ T, err error) error { return err }

const (
	price      = `{"type":"bytes","logicalType":"decimal","precision":9,"scale":2}`
	fixedPrice = `{"type":"fixed","name":"p","size":8,"logicalType":"decimal","precision":9,"scale":2}`
	date       = `{"type":"int","logicalType":"date"}`
	millis     = `{"type":"int","logicalType":"time-millis"}`
	micros     = `{"type":"long","logicalType":"time-micros"}`
	instant    = `{"type":"long","logicalType":"timestamp-micros"}`
)

func TestAValueThatTheSchemaCannotHoldIsRefused(t *testing.T) {
	const large = 3_000_000_000
	type inner struct{ N int }
	type outer struct{ *inner }
	const record = `{"type":"record","name":"r","fields":[{"name":"N","type":"int"}]}`
	for want, errs := range map[string][]error{
		"does not fit an int": {
			failure(trip[any](t, `"int"`, large)),
			failure(trip[any](t, `["null","int"]`, new(-large))),
			failure(trip[any](t, `["int","long"]`, any(large))),
			failure(trip[any](t, `["int","string"]`, map[string]any{"int": large})),
			failure(trip[any](t, `["null",{"type":"array","items":"int"}]`, []int{1, large})),
			failure(trip[any](t, `{"type":"map","values":"int"}`, map[string]int{"a": large})),
			failure(trip[any](t, record, outer{&inner{large}})),
			failure(trip[any](t, record, map[string]any{"N": large})),
		},
		"round it first": {
			failure(trip[any](t, price, big.NewRat(19999, 1000))),
			failure(trip[any](t, `["null",`+price+`]`, big.NewRat(1, 3))),
			failure(trip[any](t, `["string",`+price+`]`, any(big.NewRat(1, 3)))),
			failure(trip[any](t, fixedPrice, big.NewRat(-1, 1000))),
		},
		"is nil": {failure(trip[any](t, price, (*big.Rat)(nil)))},
		"give midnight in UTC": {
			failure(trip[any](t, date, time.Date(2026, 1, 31, 0, 0, 0, 0, time.FixedZone("", 3600)))),
			failure(trip[any](t, date, time.Date(1969, 12, 31, 12, 0, 0, 0, time.UTC))),
		},
		"too far":       {failure(trip[any](t, instant, time.Date(300_000, 1, 1, 0, 0, 0, 0, time.UTC)))},
		"too long":      {failure(trip[any](t, millis, 1000*time.Hour))},
		"time.Duration": {failure(trip[any](t, micros, int64(5001)))},
	} {
		for i, err := range errs {
			require.ErrorContains(t, err, want, i)
		}
	}
}

func TestANumberThatTheGoTypeCannotHoldIsRefused(t *testing.T) {
	for i, err := range []error{
		failure(trip[int8](t, `"int"`, 128)),
		failure(trip[*uint16](t, `["null","int"]`, new(-1))),
		failure(trip[[]uint32](t, `{"type":"array","items":"long"}`, []int64{1, 1 << 32})),
		failure(trip[map[string]int16](t, `{"type":"map","values":"int"}`, map[string]int{"a": 40_000})),
		failure(trip[time.Duration](t, micros, 1<<60)),
	} {
		require.ErrorContains(t, err, "does not fit Go's", i)
	}
	ints, err := Codec[int](`"int"`)
	require.NoError(t, err)
	require.ErrorContains(t, failure(ints.Decode(longs(1<<32))), "32 bits")
}

func TestADecimalIsNeverReadAsZero(t *testing.T) {
	require.ErrorContains(t, failure(trip[*big.Rat](t, `["null",`+price+`]`, big.NewRat(1, 4))), "**big.Rat")
	require.ErrorContains(t, failure(trip[big.Rat](t, price, big.NewRat(1, 4))), "*big.Rat")
}

func requireKept[T any](t *testing.T, kind string, value T) {
	t.Helper()
	back, err := trip[T](t, kind, value)
	require.NoError(t, err, kind)
	require.Equal(t, value, back, kind)
}

func TestAValueThatFitsComesBack(t *testing.T) {
	requireKept(t, `"int"`, -1<<31)
	requireKept(t, `"int"`, uint8(255))
	requireKept(t, `"long"`, 3_000_000_000)
	requireKept(t, `["null","int"]`, (*int)(nil))
	requireKept(t, price, big.NewRat(-1999, 100))
	requireKept(t, fixedPrice, big.NewRat(1, 4))
	requireKept(t, `["null",`+price+`]`, new(big.NewRat(1999, 100)))
	requireKept(t, date, time.Date(1969, 12, 31, 0, 0, 0, 0, time.UTC))
	requireKept(t, instant, time.Time{})
	requireKept(t, millis, 23*time.Hour)

	back, err := trip[time.Time](t, instant, time.Unix(-1, 1999))
	require.NoError(t, err)
	require.Equal(t, time.Unix(-1, 1000).UTC(), back)
}
