package avro

import (
	"bytes"
	"encoding/binary"
	"testing"

	hamba "github.com/hamba/avro/v2"
	"github.com/stretchr/testify/require"
)

func longs(values ...int64) (data []byte) {
	for _, value := range values {
		data = binary.AppendVarint(data, value)
	}
	return data
}

func TestAFalseCountIsRefusedEvenInAFieldThatIsSkipped(t *testing.T) {
	type onlyID struct {
		ID int64 `avro:"id"`
	}
	const nulls = `{"type":"array","items":"null"}`
	for _, c := range []struct {
		field string
		data  []byte
		want  string
	}{
		{`{"type":"array","items":"long"}`, longs(1 << 62), "counts more items"},
		{`{"type":"map","values":"string"}`, longs(1 << 62), "counts more items"},
		{nulls, longs(-1<<63, 0), "counts more items"},
		{`{"type":"array","items":` + nulls + `}`, longs(2, spareItems, 0, spareItems, 0, 0), "counts more items"},
		{`{"type":"array","items":"long"}`, longs(-2, 1, 7, 1<<62, 0), "size is not that of its items"},
		{`"int"`, longs(1 << 62), "too long"},
		{`"string"`, longs(-1), "cut short"},
		{`["null","long"]`, longs(2), "no branch 2"},
	} {
		orders, err := Codec[onlyID](`{"type":"record","name":"o","fields":[
			{"name":"id","type":"long"},{"name":"rest","type":` + c.field + `}]}`)
		require.NoError(t, err)
		_, err = orders.Decode(append(longs(1), c.data...))
		require.ErrorContains(t, err, c.want, c.field)
	}
}

func TestADatumOfEveryTypePassesWholeAndOnlyWhole(t *testing.T) {
	schema := hamba.MustParse(`{"type":"record","name":"all","fields":[
		{"name":"null","type":"null"},{"name":"bool","type":"boolean"},{"name":"int","type":"int"},
		{"name":"float","type":"float"},{"name":"double","type":"double"},{"name":"bytes","type":"bytes"},
		{"name":"enum","type":{"type":"enum","name":"e","symbols":["a","b"]}},
		{"name":"fixed","type":{"type":"fixed","name":"f","size":2}},{"name":"again","type":"f"},
		{"name":"union","type":["null","string"]},
		{"name":"map","type":{"type":"map","values":{"type":"array","items":"long"}}}]}`)
	value := map[string]any{
		"null": nil, "bool": true, "int": -1 << 31, "float": float32(1), "double": 2.0, "bytes": []byte{1},
		"enum": "b", "fixed": [2]byte{1, 2}, "again": [2]byte{3, 4}, "union": "text",
		"map": map[string][]int64{"many": make([]int64, 250), "least": {-1 << 63}},
	}
	for _, config := range []hamba.Config{{}, {DisableBlockSizeHeader: true}} {
		data, err := config.Freeze().Marshal(schema, value)
		require.NoError(t, err)
		require.NoError(t, checkDatum(schema, anyType, data))
		for cut := range data {
			require.Error(t, checkDatum(schema, anyType, data[:cut]))
		}
	}
}

func TestARecursiveDatumHasADepth(t *testing.T) {
	list := hamba.MustParse(`{"type":"record","name":"list","fields":[{"name":"next","type":["null","list"]}]}`)
	of := func(length int) []byte { return append(bytes.Repeat(longs(1), length), 0) }
	require.NoError(t, checkDatum(list, anyType, of(1000)))
	require.ErrorContains(t, checkDatum(list, anyType, of(maxDepth)), "nested")
}
