package parquetrows

import (
	"bytes"
	"io"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/stretchr/testify/require"
)

func TestNestedValuesKeepTheirShapeAndOrder(t *testing.T) {
	type line struct {
		SKU  string  `parquet:"sku"`
		Tags []int32 `parquet:"tags,list"`
	}
	type order struct {
		Total int64            `parquet:"total,decimal(2:18)"`
		Lines []line           `parquet:"lines,list"`
		Stock map[int32]string `parquet:"stock"`
		Gift  *line            `parquet:"gift,optional"`
		Day   int32            `parquet:"day,date"`
	}
	var file bytes.Buffer
	require.NoError(t, parquet.Write(&file, []order{
		{Total: -150, Lines: []line{{"a", []int32{1, 2}}, {"b", nil}}, Stock: map[int32]string{7: "x"}, Day: -1},
		{Gift: &line{SKU: "c"}},
	}, parquet.MaxRowsPerRowGroup(1)))

	reader, err := NewReader(bytes.NewReader(file.Bytes()), int64(file.Len()))
	require.NoError(t, err)
	defer reader.Close()
	for _, want := range []string{
		`{"total":-1.50,"lines":[{"sku":"a","tags":[1,2]},{"sku":"b","tags":[]}],"stock":{"7":"x"},"gift":null,` +
			`"day":"1969-12-31"}`,
		`{"total":0.00,"lines":[],"stock":{},"gift":{"sku":"c","tags":[]},"day":"1970-01-01"}`,
	} {
		row, err := reader.Next()
		require.NoError(t, err)
		require.Equal(t, want, string(row.JSON))
	}
	_, err = reader.Next()
	require.ErrorIs(t, err, io.EOF)
}
