package cli

import (
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
)

func TestALineWithoutAUsableKeyOrTimeIsRefusedWithItsCause(t *testing.T) {
	format := lineFormat{keyField: "id", timeField: "at"}
	_, err := format.message([]byte(`{"id":1,"at":1767319445000}`), client.Message{})
	require.NoError(t, err)

	for line, cause := range map[string]string{
		`{"id":1,`:                             "is not JSON",
		`{"at":1767319445}`:                    `there is no field "id"`,
		`{"id":null,"at":1767319445}`:          `the field "id" holds null`,
		`{"id":1,"at":"01/02/2026"}`:           "is not a time such as",
		`{"id":1,"at":"2026-01-02 03:04:05"}`:  "--zone",
		`{"id":1,"at":"0001-01-01T00:00:00Z"}`: "outside the years",
		`{"id":[1],"at":1767319445}`:           "an object or an array",
		`{"id":1,"at":20260102}`:               "--time-unit",
	} {
		_, err := format.message([]byte(line), client.Message{})
		require.ErrorContains(t, err, cause, line)
	}
}

func TestALineGivesTheKeyAndTimeThatAnIndexWouldFind(t *testing.T) {
	format := lineFormat{keyField: `lines[1]."sku id"`, timeField: "at", zoneName: "Europe/Oslo"}
	require.NoError(t, format.check())
	const line = `{"at":1,"lines":[{},{"sku id":"a","sku id":12345678901234567890.0}],"at":"2026-01-01 01:00"}`
	m, err := format.message([]byte(line), client.Message{})
	require.NoError(t, err)
	require.Equal(t, "12345678901234567890.0", string(m.Key))
	require.Equal(t, int64(1767225600), m.EventTime.Unix())

	format = lineFormat{timeField: "at", timeUnit: "ms"}
	m, err = format.message([]byte(`{"at":-1.5}`), client.Message{})
	require.NoError(t, err)
	require.Equal(t, int64(-1_500_000), m.EventTime.UnixNano())
}

func linesOf(in io.Reader) (lines []string, err error) {
	err = eachLine(in, 16, func(_ int, line []byte) error {
		lines = append(lines, string(line))
		return nil
	})
	return lines, err
}

func TestLinesAreTheSameHoweverTheyWereSaved(t *testing.T) {
	for saved, want := range map[string][]string{
		"a\r\n\r\n b \r\r\nc":              {"a", " b ", "c"},
		"10%\r99%\nb\rc":                   {"10%\r99%", "b\rc"},
		"a\rb\r":                           {"a", "b"},
		strings.Repeat("a\r", 20):          slices.Repeat([]string{"a"}, 20),
		"\uFEFFa\n\uFEFF\uFEFFb\n\uFEFF":   {"a", "b"},
		"\xff\xfea\x00\n\x00\xff\xfeb\x00": {"a", "b"},
	} {
		for _, in := range []io.Reader{strings.NewReader(saved), iotest.OneByteReader(strings.NewReader(saved))} {
			lines, err := linesOf(in)
			require.NoError(t, err, saved)
			require.Equal(t, want, lines, saved)
		}
	}
}

func TestInputThatIsNotLinesOfTextIsRefused(t *testing.T) {
	for saved, cause := range map[string]string{
		"\x1f\x8b\x08":                   "wwctl import",
		"a\ncaf\xe9":                     "line 2: it is not UTF-8",
		"a\x00\n\x00":                    "line 1: it is not UTF-8",
		"\xff\xfe\x00\x00a\x00\x00\x00":  "line 1: it is not UTF-8",
		"{}\uFEFF{}":                     "byte-order mark",
		"a\n" + strings.Repeat("b\r", 9): "line 2 is over the limit",
	} {
		_, err := linesOf(strings.NewReader(saved))
		require.ErrorContains(t, err, cause, saved)
	}
}

func TestMetadataIsBase64UnlessItIsPlainlyAMistake(t *testing.T) {
	given := metadataFlags{
		plain: []string{"a=d2Vi", "b=AQID", "c="}, text: []string{"d=x=1"}, base64: []string{"e=true"}, tombstone: true,
	}
	entries, err := given.entries()
	require.NoError(t, err)
	require.Equal(t, map[string][]byte{
		"a": []byte("web"), "b": {1, 2, 3}, "c": {}, "d": []byte("x=1"), "e": {0xb6, 0xbb, 0x9e},
		api.Tombstone: []byte("true"),
	}, entries)

	for typed, cause := range map[string]string{
		"env=prod": "--metadata-text", "year=2026": "--metadata-text", "source=web": "--metadata-text",
		"env": "name=value", "a=AQ== a=Ag==": "twice", "tombstone=true": "--tombstone",
		"whitewater.tombstone=true": "--tombstone", "whitewater.tombstone=eWVz": "--tombstone",
	} {
		_, err := (&metadataFlags{plain: strings.Fields(typed)}).entries()
		require.ErrorContains(t, err, cause, typed)
	}
}

func TestAnEmptyFlagIsNotTakenForAMissingOne(t *testing.T) {
	isolate(t)
	t.Setenv("WHITEWATER_ENDPOINTS", echo(t, "a"))
	for _, args := range [][]string{
		{"write", "--feed", "d.f", "--key", "k", "--payload-file", ""},
		{"write", "--feed", "d.f", "--key", "k", "--payload", "p", "--request-id", ""},
		{"write", "--feed", "d.f", "--lines", "--key-field", ""},
		{"store", "put", "d.rows", "k", "--payload-file", ""},
		{"-e", "DROP FEED d.f", "--context", ""},
		{"-e", "DROP FEED d.f", "--endpoint", ""},
		{"-e", "DROP FEED d.f", "--endpoint", " , "},
		{"-e", "DROP FEED d.f", "--api-key", ""},
		{"context", "set", "prod", "--endpoint", ""},
		{"read", "--feed", "d.f", "--after", ""},
	} {
		require.Contains(t, wwctl(t, 1, args...), args[len(args)-2]+" is empty")
	}
}

func TestEveryDurationFlagIsSpelledAsInWCL(t *testing.T) {
	checked := 0
	walk(Wwctl(), func(cmd *cobra.Command) {
		cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
			if flag.Value.Type() == "duration" {
				checked++
				require.ErrorContains(t, flag.Value.Set("1M"), "minutes or months", flag.Name)
				require.NoError(t, flag.Value.Set("1d30m"), flag.Name)
				require.Equal(t, "24h30m0s", flag.Value.String(), flag.Name)
			}
		})
	})
	require.Greater(t, checked, 5)
}
