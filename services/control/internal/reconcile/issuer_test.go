package reconcile

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/pkg/api"
)

func TestEachTermHasOneIssuerOfItsOwn(t *testing.T) {
	var state catalog.State
	for i, term := range []uint64{2, 2, 2, 3, 3} {
		create := api.Tagged{Command: api.CreateDomain{Name: fmt.Sprint("d", i)}}
		var err error
		state, _, err = catalog.Apply(state, catalog.Proposal{Command: create, Issuer: issuerFor(state, term)})
		require.NoError(t, err)
		require.EqualValues(t, term-1, state.Issuers.Len())
	}
	require.NotEqual(t, issuerFor(state, 4), issuerFor(state, 4), "two histories may both come to a term")
}
