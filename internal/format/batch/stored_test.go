package batch

import (
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/dev/storedtest"
)

func TestABatchKeepsItsEncoding(t *testing.T) {
	_, built := sample()
	storedtest.Binary(t, "batch", built, built.Bytes(), Parse)
	stamped := storedtest.Fill(Stamped{Batch: built})
	storedtest.Binary(t, "stamped", stamped, stamped.Frame(0).Body(), ParseStamped)
}

// A message id is not stored but derived, so stored records depend on the rule.
func TestAMessageIDNeverChanges(t *testing.T) {
	producer := uuid.MustParse("11111111-2222-3333-4444-555555555555")
	require.Equal(t, "11111111-2222-3333-4444-555555555455", MessageID(producer, 255).String())
}
