package runner

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/rpc/indexrpc"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/pipes/internal/operate"
)

// The right may end between a Pipe's look at the catalog and its read.
func TestWhatIsReadAfterARevocationIsNotUsed(t *testing.T) {
	f := newFixture(t, forward+" ENRICH STATESTORE shop.customers BY KEY")
	f.catalog.Key("app", "GRANT MANAGE ON NAMESPACE shop.*")
	f.catalog.Run("SET OWNER OF PIPE shop.pipe TO ROLE app")
	f.rows.answer.Found = []*indexrpc.Row{{Payload: []byte("row")}}
	s := f.open(1)
	require.True(t, s.reserve(1))
	require.NoError(t, s.lookUp(t.Context(), make([]operate.Lookup, 1)))

	f.catalog.Run("DENY READ ON NAMESPACE shop.people TO ROLE app")
	require.False(t, s.reserve(1))
	require.ErrorIs(t, s.lookUp(t.Context(), make([]operate.Lookup, 1)), api.RightLost)
}
