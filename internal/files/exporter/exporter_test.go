package exporter

import (
	"bytes"
	"maps"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/files/importer"
	"github.com/whitewater-go/whitewater/internal/files/tabular"
	"github.com/whitewater-go/whitewater/pkg/api"
)

func withPayloads(payloads ...string) (records []api.Record) {
	for _, payload := range payloads {
		records = append(records, api.Record{Key: []byte(tabular.SharedKey), Payload: []byte(payload)})
	}
	return records
}

func tryExport(t *testing.T, records []api.Record, o Options) (string, error) {
	var file bytes.Buffer
	_, err := Write(t.Context(), &file, func(yield func(api.Record, error) bool) {
		for _, record := range records {
			if !yield(record, nil) {
				return
			}
		}
	}, o)
	return file.String(), err
}

func export(t *testing.T, records []api.Record, o Options) string {
	t.Helper()
	file, err := tryExport(t, records, o)
	require.NoError(t, err)
	return file
}

func imported(t *testing.T, file string) (records []api.Record) {
	t.Helper()
	source, err := importer.Open(strings.NewReader(file))
	require.NoError(t, err)
	defer source.Close()
	im, err := importer.Prepare(t.Context(), source, &importer.Feed{}, importer.Options{}, &importer.Progress{})
	require.NoError(t, err)
	defer im.Close()
	require.NoError(t, im.Each(t.Context(), 1, func(r *importer.Record) error {
		record := withPayloads(string(r.Payload))[0]
		record.Metadata = maps.Clone(r.Metadata)
		if len(r.Key) > 0 {
			record.Key = bytes.Clone(r.Key)
		}
		if !r.Time.IsZero() {
			record.EventTime = api.NanosOf(r.Time)
		}
		records = append(records, record)
		return nil
	}))
	return records
}

func TestAnImportOfAnExportGivesTheSameRecords(t *testing.T) {
	records := withPayloads(
		`{"id":12345678901234567890,"zip":"0150","price":-1.50,"note":"=1+1","ok":true,"at":"2026-01-31T09:30:00.5Z"}`,
		`{"id":2,"zip":"5003","price":7.25,"note":" a;\"b\",\nå ","ok":null,"at":null}`,
		"plain text", "\xff\x00\r\n", `[1, 2]`, `{}`, `{"_ww_key":"mine"}`, "",
	)
	records[0].Key, records[0].EventTime = []byte("007"), 1769851800123456789
	records[1].Key, records[1].Metadata = []byte("\x00\xfe"), map[string][]byte{"from": []byte("oslo")}
	records[2].Metadata = map[string][]byte{"raw": {0xff}}
	records[7].Key, records[7].Metadata = []byte("gone"), map[string][]byte{api.Tombstone: []byte("true")}
	for _, name := range []string{"a.csv", "a.tsv.gz", "a.jsonl.zst", "a.json", "a.parquet", "a.parquet.gz"} {
		t.Run(name, func(t *testing.T) {
			var o Options
			o.Format, o.Packing = tabular.ByName(name)
			assert.Equal(t, records, imported(t, export(t, records, o)))
			assert.Empty(t, imported(t, export(t, nil, o)))
		})
	}
}

func TestCSVHasEveryMemberAndNoFormula(t *testing.T) {
	records := withPayloads(`{"a":"=cmd()","=b":-1}`, `{"a":" @x;+y"}`, `{"late":{"n":[1]},"a":"-2"}`)
	want := "a,'=b,late\n'=cmd(),-1,\n\"' @x;+y\",,\n'-2,,\"{\"\"n\"\":[1]}\"\n"
	assert.Equal(t, want, export(t, records, Options{Format: tabular.CSV}))
}

func TestColumnsChooseMembersPathsAndParts(t *testing.T) {
	records := withPayloads(`{"a":1,"b":{"c":2},"d.e":3}`, `{"a":4}`)
	o := Options{Format: tabular.CSV, Columns: []string{"_ww_key", "b.c", "d.e", "a"}}
	assert.Equal(t, "_ww_key,b.c,d.e,a\nlines,2,3,1\nlines,,,4\n", export(t, records, o))
	o.Columns = []string{"a", "typo"}
	_, err := tryExport(t, records, o)
	assert.ErrorContains(t, err, `"typo", which none of the rows has`)
}

func TestParquetColumnsHaveTheTypesOfTheirValues(t *testing.T) {
	table := &api.RowSchema{Columns: []api.Column{
		{Name: "price", Type: api.ColumnDecimal}, {Name: "never", Type: api.ColumnTimestamp},
		{Name: "code", Type: api.ColumnString}, {Name: "raw", Type: api.ColumnBytes},
	}}
	records := withPayloads(
		`{"price":"7","code":"2026-01-31T09:30:00Z","raw":"AP8=","n":1,"at":"2026-01-31T10:30:00+01:00","mixed":1}`,
		`{"price":0.25,"n":-2,"wide":-12345678901234567890.125,"mixed":"1"}`,
	)
	file := export(t, records, Options{Format: tabular.Parquet, Table: table})
	opened, err := parquet.OpenFile(strings.NewReader(file), int64(len(file)))
	require.NoError(t, err)
	var types []string
	for _, field := range opened.Schema().Fields() {
		types = append(types, field.Name()+" "+field.Type().String())
	}
	const micros = " TIMESTAMP(isAdjustedToUTC=true,unit=MICROS)"
	assert.Equal(t, []string{
		"price DECIMAL(18,2)", "never" + micros, "code STRING", "raw BYTE_ARRAY", "n INT(64,true)", "at" + micros,
		"mixed JSON", "wide DECIMAL(38,3)",
	}, types)
	assert.Equal(t, withPayloads(
		`{"price":7.00,"never":null,"code":"2026-01-31T09:30:00Z","raw":"AP8=","n":1,"at":"2026-01-31T09:30:00Z",`+
			`"mixed":1,"wide":null}`,
		`{"price":0.25,"never":null,"code":null,"raw":null,"n":-2,"at":null,"mixed":"1",`+
			`"wide":-12345678901234567890.125}`,
	), imported(t, file))
}

func TestATombstoneNeverPassesForARow(t *testing.T) {
	records := withPayloads(`{"id":1}`, `{"id":1}`)
	records[1].Metadata = map[string][]byte{api.Tombstone: []byte("true")}
	o := Options{Format: tabular.CSV}
	assert.Equal(t, "id,_ww_key,_ww_deleted\n1,,\n1,lines,true\n", export(t, records, o))
	o.Columns = []string{"id"}
	assert.Equal(t, "id,_ww_deleted\n1,\n1,true\n", export(t, records, o))
}

func TestAUsersKeyIsKeptThoughWwctlUsesTheSameWord(t *testing.T) {
	records := withPayloads(`{"n":1}`, `{"n":2}`)
	assert.Equal(t, "n,_ww_key\n1,lines\n", export(t, records[:1], Options{Format: tabular.CSV, Keyed: true}))
	records[0].Key = []byte("dots")
	assert.Equal(t, "n,_ww_key\n1,dots\n2,lines\n", export(t, records, Options{Format: tabular.CSV}))
}

func TestAKeyThatWasLeftOutAndMayBeTheUsersIsRemarkedOn(t *testing.T) {
	var o objects
	o.of(api.Record{Key: []byte(tabular.SharedKey)})
	assert.Empty(t, o.remarks())
	o.of(api.Record{Key: []byte("dots")})
	o.of(api.Record{Key: []byte(tabular.SharedKey)})
	require.Len(t, o.remarks(), 1)
	assert.Contains(t, o.remarks()[0], "left out of 1 of the rows")
}
