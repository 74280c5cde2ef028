package mutation

import (
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/dev/storedtest"
	"github.com/whitewater-go/whitewater/internal/format/wire"
	"github.com/whitewater-go/whitewater/internal/value/scalar"
	"github.com/whitewater-go/whitewater/pkg/api"
)

func fullMutation() Mutation {
	entries := Entries{{Named: 2, Tuple: scalar.NewTuple(api.TextValue("oslo"), api.IntValue(7))}}
	return storedtest.Fill(Mutation{Ops: []Op{
		{Kind: Put, If: IfAbsent, Entries: entries},
		{Kind: Delete, If: IfUnchanged, Since: 300, Entries: entries},
		{Kind: Clear, If: IfAbsent, Entries: entries},
	}})
}

func fingerprintOf(t *testing.T, m Mutation) uint64 {
	_, fingerprint, err := Decode(m.Encode())
	require.NoError(t, err)
	return fingerprint
}

func TestAMutationKeepsItsEncoding(t *testing.T) {
	m := fullMutation()
	storedtest.Binary(t, "mutation", m, m.Encode(), func(data []byte) (Mutation, error) {
		decoded, _, err := Decode(data)
		return decoded, err
	})
	storedtest.JSON(t, "fingerprint", fingerprintOf(t, m))
}

func TestAShapeKeepsItsEncoding(t *testing.T) {
	shape := storedtest.Fill(Shape{})
	shape.Keys[0].Extractor = new(api.JSONField("city"))
	byMetadata := api.NamedKey{Name: "by", Extractor: &api.Field{Kind: api.FieldMetadata, Name: "by"}}
	typed := api.NamedKey{Name: "at", Extractor: new(api.JSONField("at").As(api.AsTimestamp))}
	shape.Keys = append(shape.Keys, byMetadata, typed)
	storedtest.JSON(t, "shape", shape)
}

func TestAFingerprintCoversTheOperationsAlone(t *testing.T) {
	original := fullMutation()
	retry := Mutation{ID: uuid.New(), Call: 1, Ops: original.Ops}
	require.Equal(t, fingerprintOf(t, original), fingerprintOf(t, retry))

	other := fullMutation()
	other.Ops[0].Payload = []byte("other")
	require.NotEqual(t, fingerprintOf(t, original), fingerprintOf(t, other))
}

func TestAMutationThatIsCutShortOrTooLongIsRefused(t *testing.T) {
	encoded := fullMutation().Encode()
	for length := range encoded {
		_, _, err := Decode(encoded[:length])
		require.Error(t, err, "the first %d bytes", length)
	}
	_, _, err := Decode(append(encoded, 0))
	require.ErrorIs(t, err, wire.ErrTrailing)
}
