// Package storedtest pins the encoding of a stored type with a golden file, so that no change to the code can
// alter stored data unnoticed. Only tests may import it.
//
//	func TestEntriesKeepTheirEncoding(t *testing.T) {
//		storedtest.JSON(t, "entry", storedtest.Fill(Entry{}))
//	}
//
// To write a package's golden files, run its tests with -rewrite-golden. A change to a file that a release has
// shipped means that data stored by that release may no longer open.
package storedtest

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var rewrite = flag.Bool("rewrite-golden", false, "rewrite the golden files of stored types")

// hexBytesPerLine keeps the golden file of a binary format fit for a diff.
const hexBytesPerLine = 32

// JSON checks a value that is stored as JSON against testdata/NAME.golden.json. The type must hold no message
// type, every stored field must be set, and the file must decode to the same value.
//
// mayBeZero names fields that are let off being set, as "Type.Field".
func JSON[T any](t testing.TB, name string, value T, mayBeZero ...string) {
	t.Helper()
	checkShape(t, value, mayBeZero)
	encoded, err := json.MarshalIndent(&value, "", "  ")
	require.NoError(t, err)
	golden := compare(t, name+".golden.json", string(encoded)+"\n")

	// Without this, a json.RawMessage would keep the file's indentation.
	var compact bytes.Buffer
	require.NoError(t, json.Compact(&compact, []byte(golden)))
	var decoded T
	require.NoError(t, json.Unmarshal(compact.Bytes(), &decoded))
	require.Equal(t, value, decoded, "the golden file decodes to another value")
}

// Binary is JSON for a type with an encoding of its own. encoded is what the product writes for value, and decode
// is how it reads that. The golden file is testdata/NAME.golden.hex.
func Binary[T any](
	t testing.TB, name string, value T, encoded []byte, decode func([]byte) (T, error), mayBeZero ...string,
) {
	t.Helper()
	checkShape(t, value, mayBeZero)
	decoded, err := decode(Bytes(t, name, encoded))
	require.NoError(t, err)
	require.Equal(t, value, decoded, "the golden file decodes to another value")
}

// Bytes only compares encoded with testdata/NAME.golden.hex, and returns the file's bytes. It is for keys and
// other encodings that no single type describes.
func Bytes(t testing.TB, name string, encoded []byte) []byte {
	t.Helper()
	var text strings.Builder
	for line := range slices.Chunk(encoded, hexBytesPerLine) {
		text.WriteString(hex.EncodeToString(line) + "\n")
	}
	golden := compare(t, name+".golden.hex", text.String())
	stored, err := hex.DecodeString(strings.ReplaceAll(golden, "\n", ""))
	require.NoError(t, err)
	return stored
}

func checkShape[T any](t testing.TB, value T, mayBeZero []string) {
	t.Helper()
	require.Empty(t, messageTypes(&value), "a change to these messages would change stored data")
	unset := slices.DeleteFunc(unsetFields(&value), func(field string) bool {
		return slices.Contains(mayBeZero, field)
	})
	require.Empty(t, unset, "the golden file would not pin these fields, since they are not set")
}

// compare requires that the golden file holds text, and returns what it holds.
func compare(t testing.TB, file, text string) string {
	t.Helper()
	path := filepath.Join("testdata", file)
	if *rewrite {
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o750))
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	}
	golden, err := os.ReadFile(path)
	require.NoError(t, err, "for a new stored type, run this package's tests with -rewrite-golden")
	require.Equal(t, string(golden), text, "the encoding differs from %s, so stored data may no longer open", path)
	return string(golden)
}
