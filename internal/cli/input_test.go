package cli

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/client"
)

func TestALineWithoutAUsableKeyOrTimeIsRefusedWithItsCause(t *testing.T) {
	format := lineFormat{keyField: "id", timeField: "at"}
	_, err := format.message([]byte(`{"id":1,"at":1767319445000}`), client.Message{})
	require.NoError(t, err)

	for line, cause := range map[string]string{
		`{"id":1,`:                            "is not JSON",
		`{"at":1767319445}`:                   `there is no field "id"`,
		`{"id":null,"at":1767319445}`:         `the field "id" holds null`,
		`{"id":1,"at":"01/02/2026"}`:          "not a time with a zone",
		`{"id":1,"at":"2026-01-02 03:04:05"}`: "not a time with a zone",
		`{"id":1,"at":20260102}`:              "--time-unit",
	} {
		_, err := format.message([]byte(line), client.Message{})
		require.ErrorContains(t, err, cause, line)
	}
}

func TestAnEmptyFlagIsNotTakenForAMissingOne(t *testing.T) {
	for _, args := range [][]string{
		{"write", "--feed", "d.f", "--key", "k", "--payload-file", ""},
		{"write", "--feed", "d.f", "--key", "k", "--payload", "p", "--request-id", ""},
		{"write", "--feed", "d.f", "--lines", "--key-field", ""},
		{"store", "put", "d.rows", "k", "--payload-file", ""},
	} {
		cmd, flags, err := Wwctl().Find(args)
		require.NoError(t, err)
		require.NoError(t, cmd.ParseFlags(flags))
		emptyFlag := args[len(args)-2]
		require.ErrorContains(t, refuseEmpty(cmd), emptyFlag+" is empty")
	}
}
