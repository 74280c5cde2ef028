package importer

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/whitewater-go/whitewater/internal/files/tabular/cell"
	"github.com/whitewater-go/whitewater/internal/files/tabular/delimited"
	"github.com/whitewater-go/whitewater/pkg/api"
)

func prepare(t *testing.T, content string, target Target, o Options) (*Import, error) {
	t.Helper()
	source, err := Open(strings.NewReader(content))
	require.NoError(t, err)
	t.Cleanup(source.Close)
	im, err := Prepare(t.Context(), source, target, o, &Progress{})
	if err == nil {
		t.Cleanup(im.Close)
	}
	return im, err
}

// lines has a line for each record: its key and time if it has them, and its payload.
func lines(t *testing.T, content string, target Target, o Options) string {
	t.Helper()
	im, err := prepare(t, content, target, o)
	require.NoError(t, err)
	var all []string
	require.NoError(t, im.Each(t.Context(), 1, func(r *Record) error {
		at := ""
		if !r.Time.IsZero() {
			at = r.Time.UTC().Format(time.RFC3339)
		}
		all = append(all, strings.TrimSpace(fmt.Sprintf("%s%s %s", r.Key, at, r.Payload)))
		return nil
	}))
	return strings.Join(all, "\n")
}

func gzipped(text string) string {
	var packed bytes.Buffer
	out := gzip.NewWriter(&packed)
	_, _ = out.Write([]byte(text))
	_ = out.Close()
	return packed.String()
}

func rejectsIn(t *testing.T, path string) (all []reject) {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	for line := range bytes.Lines(data) {
		var r reject
		require.NoError(t, json.Unmarshal(line, &r))
		all = append(all, r)
	}
	return all
}

func TestAFileGivesTheSameRecordsHoweverItWasSaved(t *testing.T) {
	const (
		clean = "id,zip,price,note\n1,0150,1234.50,\"blå\nsky\"\n2,5003,7,\n"
		one   = `{"id":1,"zip":"0150","price":1234.50,"note":"blå\nsky"}`
		two   = `{"id":2,"zip":"5003","price":7,"note":null}`
	)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	require.NoError(t, err)
	for name, content := range map[string]string{
		"clean.csv":      clean,
		"CAPITALS.CSV":   clean,
		"bom.csv":        "\uFEFF" + clean,
		"utf16.csv":      utf16,
		"crlf.csv":       strings.ReplaceAll(clean, "\n", "\r\n"),
		"cr.csv":         strings.ReplaceAll(clean, "\n", "\r"),
		"tabs.txt":       strings.ReplaceAll(clean, ",", "\t"),
		"semicolons.csv": "id;zip;price;note\n1;0150;1.234,50;\"blå\nsky\"\n2;5003;7;\n",
		"thousands.csv":  strings.Replace(clean, "1234.50", `"1,234.50"`, 1),
		"title.csv":      "Prices for 2026,,,\n,,,\n" + clean,
		"sep.csv":        "sep=,\n" + clean,
		"empty rows.csv": strings.Replace(clean, "\n2", "\n\n,,,\n2", 1) + ",,,\n\n",
		"padded.csv":     "id, zip, price, note,,\n1, 0150 , 1234.50, \"blå\nsky\",,\n2, 5003, 7,,,",
		"clean.csv.gz":   gzipped(clean),
		"clean.csv.zst":  string(zstd.EncodeTo(nil, []byte(clean))),
		"lines.jsonl":    "\uFEFF" + one + "\r\n\r\n\uFEFF" + two,
		"array.json":     "[\n  " + one + ",\n  " + two + "\n]\n",
		"indented.json":  strings.ReplaceAll(one+two, `{"`, "{\n  \""),
		"-":              gzipped("[" + one + "," + two + "]"),
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, "1 "+one+"\n2 "+two, lines(t, content, &Feed{}, Options{Name: name, KeyField: "id"}))
		})
	}
}

func TestAColumnsTypeDoesNotDependOnWhereAValueLies(t *testing.T) {
	many := strings.Repeat("5003,1.234\n", headBytes/10)
	for _, content := range []string{"zip,n\n0150,\"1,5\"\n" + many, "zip,n\n" + many + "0150,\"1,5\"\n"} {
		got := lines(t, content, &Feed{}, Options{Types: []Typed{{"n", cell.Number}}})
		assert.True(t, strings.Contains(got, `{"zip":"5003","n":1234}`) && !strings.Contains(got, `"zip":5`))
	}
}

func TestWhatIsAmbiguousStopsWithTheFlagThatSettlesIt(t *testing.T) {
	oslo, err := time.LoadLocation("Europe/Oslo")
	require.NoError(t, err)
	for _, c := range []struct {
		content, message string
		settled          Options
		want             string
	}{
		{
			"at\n01/02/2026\n", `"01/02/2026" on line 2, which is ambiguous`,
			Options{TimeField: "at", Clock: cell.Clock{Zone: time.UTC, Order: cell.MonthFirst}},
			`2026-01-02T00:00:00Z {"at":"01/02/2026"}`,
		},
		{
			"at\n01/02/2026 9:30\n13/02/2026 9:30\n", "--zone", Options{TimeField: "at", Clock: cell.Clock{Zone: oslo}},
			"2026-02-01T08:30:00Z {\"at\":\"01/02/2026 9:30\"}\n2026-02-13T08:30:00Z {\"at\":\"13/02/2026 9:30\"}",
		},
		{
			`{"at":60}`, "--time-unit", Options{TimeField: "at", Clock: cell.Clock{Unit: time.Second}},
			`1970-01-01T00:01:00Z {"at":60}`,
		},
		{"a;b\nx;1,234\n", "--decimal", Options{Mark: cell.Comma}, `{"a":"x","b":1.234}`},
		{"a,b\nx,bl\xe5\n", "--encoding", Options{Encoding: "windows-1252"}, `{"a":"x","b":"blå"}`},
		{"a\x00\n\x00x\x00", "--encoding", Options{Encoding: "utf-16le"}, `{"a":"x"}`},
		{"x,7\n", "--header", Options{Layout: delimited.Options{Header: []string{"a", "b"}}}, `{"a":"x","b":7}`},
		{
			"a,b\nx,7\nTotal,7\n", "--every-row", Options{Layout: delimited.Options{EveryRow: true}},
			"{\"a\":\"x\",\"b\":7}\n{\"a\":\"Total\",\"b\":7}",
		},
		{
			"a,b\nx,N/A\n", "--null", Options{Types: []Typed{{"b", cell.Number}}, Nulls: []string{"N/A"}},
			`{"a":"x","b":null}`,
		},
	} {
		_, err := prepare(t, c.content, &Feed{}, Options{TimeField: c.settled.TimeField, Types: c.settled.Types})
		assert.ErrorContains(t, err, c.message)
		assert.Equal(t, c.want, lines(t, c.content, &Feed{}, c.settled))
	}
}

func TestADamagedFileIsRefusedWhole(t *testing.T) {
	packed := gzipped("a,b\n" + strings.Repeat("some text of no interest,1\n", headBytes/20))
	for content, message := range map[string]string{
		packed[:len(packed)-4]:             "damaged or cut short",
		`[{"a":1},{"a":`:                   "ends in the middle",
		"\xff\xfea\x00\n\x00\x3d\xd8x\x00": "half a character on line 2",
		"\xfe\xff\x00a\x00\n\x00":          "half a character on line 2",
		"PAR1\x00\x00":                     "Parquet",
		"PK\x03\x04\x14\x00":               "save the sheet as CSV",
	} {
		_, err := prepare(t, content, &Feed{}, Options{Rejects: filepath.Join(t.TempDir(), "bad")})
		assert.ErrorContains(t, err, message)
	}
}

func TestABadRowStopsTheImportOrIsSetAside(t *testing.T) {
	const content = "id,n,note\n1,1,\"a\nb\"\n2,two,c\n,3,d\n4,4\n5,5,\"open\n6,6,5\" nail\n"
	o := Options{KeyField: "id", Types: []Typed{{"n", cell.Integer}}}
	twoRows, _, _ := strings.Cut(content, ",3,d")
	_, err := prepare(t, twoRows, &Feed{}, o)
	require.ErrorContains(t, err, `line 4, column "n": "two" is not a number`)

	o.Rejects = filepath.Join(t.TempDir(), "bad.jsonl")
	for range 2 {
		want := `1 {"id":1,"n":1,"note":"a\nb"}` + "\n" + `6 {"id":6,"n":6,"note":"5\" nail"}`
		require.Equal(t, want, lines(t, content, &Feed{}, o))
		var found []string
		for _, r := range rejectsIn(t, o.Rejects) {
			found = append(found, fmt.Sprint(r.Line, " ", r.Column, " ", r.Text))
		}
		require.Equal(t, []string{"4 n 2,two,c", "5 id ,3,d", "6 note 4,4", `7  5,5,"open`}, found)
	}
	_, err = prepare(t, "id,n\n,1\n", &Feed{}, o)
	require.ErrorContains(t, err, "every row is bad")
}

func TestATablesColumnsDecide(t *testing.T) {
	table := &Store{StateStore: api.StateStore{Source: api.StoreSource{Kind: api.SourceManual}, Schema: &api.RowSchema{
		PrimaryKey: []string{"id"},
		Columns: []api.Column{
			{Name: "id", Type: api.ColumnString}, {Name: "unit_price", Type: api.ColumnDecimal},
			{Name: "n", Type: api.ColumnInteger}, {Name: "at", Type: api.ColumnTimestamp},
		},
	}}}
	const want = `{"id":"7","unit_price":1.50,"n":150,"at":"2026-01-31T09:00:00Z"}`
	o := Options{Clock: cell.Clock{Zone: time.UTC}}
	assert.Equal(t, want, lines(t, "ID,Unit Price,n,at\n7,1.50,0150,2026-01-31 09:00\n", table, o))
	assert.Equal(t, want, lines(t, `{"id":7,"unit_price":"1.50","n":150.0,"at":"2026-01-31 09:00"}`, table, o))
	for _, content := range []string{"id,colour\n7,red\n", `{"id":7,"colour":"red"}`} {
		_, err := prepare(t, content, table, o)
		assert.ErrorContains(t, err, `--types "colour=skip"`)
		assert.Equal(t, `{"id":"7"}`, lines(t, content, table, Options{Types: []Typed{{"colour", cell.Skip}}}))
	}
}

func TestOnlyAnImportOfTheSameRecordsHasTheSameID(t *testing.T) {
	const content = "id,n\n1,2.5\n2,-1\n"
	rejects := filepath.Join(t.TempDir(), "bad")
	idOf := func(content string, target *Feed, o Options) string {
		im, err := prepare(t, content, target, o)
		require.NoError(t, err)
		return im.id
	}
	// Were this to change, users' finished imports would be made again.
	const id = "2c2ac72978e6739871c98fd831fbabe6"
	assert.Equal(t, id, idOf(content, &Feed{}, Options{}))
	needless := Options{Name: "b.csv", Rejects: rejects, Types: []Typed{{"n", cell.Number}}, Mark: cell.Point}
	assert.Equal(t, id, idOf(gzipped(content), &Feed{}, needless))

	positive := &Feed{Schema: &api.Schema{Value: &api.Declaration{
		Format: api.FormatJSONSchema, Enforced: true, Definition: `{"properties":{"n":{"minimum":0}}}`,
	}}}
	for _, other := range []string{
		idOf(strings.Replace(content, "-1", "-2", 1), &Feed{}, Options{}),
		idOf(content, &Feed{}, Options{KeyField: "id"}),
		idOf(content, &Feed{}, Options{Types: []Typed{{"n", cell.Text}}}),
		idOf(content, &Feed{}, Options{Again: "2"}),
		idOf(content, positive, Options{Rejects: rejects}),
	} {
		assert.NotEqual(t, id, other)
	}
}

func TestAFileThatChangesMeanwhileGivesNoRow(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.csv")
	require.NoError(t, os.WriteFile(path, []byte("a\nold\n"), 0o600))
	require.NoError(t, os.Chtimes(path, time.Time{}, time.Unix(1e9, 0)))
	file, err := os.Open(path)
	require.NoError(t, err)
	defer file.Close()
	source, err := Open(file)
	require.NoError(t, err)
	_, err = Prepare(t.Context(), source, &Feed{}, Options{Rejects: path}, &Progress{})
	require.ErrorContains(t, err, "--rejects names the file")

	im, err := Prepare(t.Context(), source, &Feed{}, Options{}, &Progress{})
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(path, []byte("a\nnew\n"), 0o600))
	err = im.Each(t.Context(), 1, func(r *Record) error { return fmt.Errorf("got %s", r.Payload) })
	require.ErrorIs(t, err, errChanged)
}

func TestWhatWouldBeMisreadIsRefused(t *testing.T) {
	table := &Store{StateStore: api.StateStore{Source: api.StoreSource{Kind: api.SourceManual}, Schema: &api.RowSchema{
		PrimaryKey: []string{"id"}, Columns: []api.Column{{Name: "id", Type: api.ColumnString}},
	}}}
	for _, c := range []struct {
		content, message string
		target           Target
		options          Options
	}{
		{"lat;price\n59.913;1,5\n", "--decimal", &Feed{}, Options{}},
		{"phone;price\n555.123.456;1,5\n", "--decimal", &Feed{}, Options{}},
		{"id\n1.23457E+15\n", "lost its last digits", &Feed{}, Options{KeyField: "id"}},
		{"ID\n1.23457E+15\n", "lost its last digits", table, Options{}},
		{"at\n202601310930\n", "a date or a count", &Feed{}, Options{TimeField: "at"}},
		{"Rema,$5.00\nKiwi,$6.00\n", "--header", &Feed{}, Options{}},
		{"amount\n1,5\n2,5\n", "--separator ';'", &Feed{}, Options{}},
		{"id\n1\n2\n(2 rows)\n", "psql", &Feed{}, Options{}},
		{"text,amount\nRema,5\nClosing balance,95\n", "totals", &Feed{}, Options{}},
	} {
		_, err := prepare(t, c.content, c.target, c.options)
		assert.ErrorContains(t, err, c.message, c.content)
	}
}

func TestPointsPartThousandsWhereTheFileShowsThat(t *testing.T) {
	assert.Equal(t, `{"n":1234,"sum":1234.5}`, lines(t, "n;sum\n1.234;1.234,5\n", &Feed{}, Options{}))
	assert.Equal(t, `{"n":1234,"sum":1.5}`+"\n"+`{"n":1234567,"sum":2}`,
		lines(t, "n;sum\n1.234;1,5\n1.234.567;2\n", &Feed{}, Options{}))
}

func TestAnEmptyCellOfOneColumnIsARow(t *testing.T) {
	assert.Equal(t, `{"a":1}`+"\n"+`{"a":null}`, lines(t, "a\n1\n\"\"\n\n", &Feed{}, Options{}))
}

func TestUTF16KeepsPairsAndAReplacementCharacterOfItsOwn(t *testing.T) {
	text := "x\uFFFD" + strings.Repeat("😀", 5000)
	content, err := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String("a\n" + text)
	require.NoError(t, err)
	assert.Equal(t, `{"a":"`+text+`"}`, lines(t, content, &Feed{}, Options{}))
}

func TestAnObjectThatWrapsTheRowsIsRemarkedOn(t *testing.T) {
	const wrapper = `{"count":2,"data":[ {"a":1},{"a":2}]}` + "\n"
	for content, remarks := range map[string]int{wrapper: 1, wrapper + wrapper: 0, `{"tags":["a"]}`: 0} {
		im, err := prepare(t, content, &Feed{}, Options{})
		require.NoError(t, err)
		assert.Len(t, im.Remarks, remarks, content)
	}
}

func TestARowWithABareQuoteKeepsItsCellOfSeveralLines(t *testing.T) {
	o := Options{Rejects: filepath.Join(t.TempDir(), "bad")}
	for row, want := range map[string]string{
		"5\" nail,\"one\ntwo,three\"":      `{"a":"5\" nail","b":"one\ntwo,three"}`,
		"\"one\r\ntwo\",5\" nail\r":        `{"a":"one\ntwo","b":"5\" nail"}`,
		"5\" nail,\"open\nnext,\"closed\"": `{"a":"next","b":"closed"}`,
	} {
		const plain = `{"a":"x","b":"y"}`
		assert.Equal(t, plain+"\n"+want+"\n"+plain, lines(t, "a,b\nx,y\n"+row+"\nx,y\n", &Feed{}, o))
		assert.Equal(t, plain+"\n"+want, lines(t, "a,b\nx,y\n"+row, &Feed{}, o))
	}
}
