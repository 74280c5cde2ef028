package client_test

import (
	"encoding/json"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/api"
)

func TestSetOwnerAndDeclassifySendTheirCommandsAndReturnRefusals(t *testing.T) {
	give := api.SetOwner{Kind: api.KindReader, Name: "r", Role: "app"}
	declassify := api.Declassify{Kind: api.KindPipe, Name: "a.p"}
	sent := make(chan []api.Tagged, 1)
	c := connectTo(t, gateway(t, func(w http.ResponseWriter, r *http.Request) {
		var request api.Commands
		assert.NoError(t, json.NewDecoder(r.Body).Decode(&request))
		sent <- request.Commands
		answer(api.Execution{Results: []api.Result{{Data: json.RawMessage(`{}`)}}})(w, r)
	}))
	require.NoError(t, c.SetOwner(t.Context(), give))
	require.Equal(t, []api.Tagged{{Command: give}}, <-sent)
	require.NoError(t, c.Declassify(t.Context(), declassify))
	require.Equal(t, []api.Tagged{{Command: declassify}}, <-sent)

	refused := connectTo(t, gateway(t, refuse(api.Unauthorized)))
	require.ErrorIs(t, refused.SetOwner(t.Context(), give), api.Unauthorized)
	require.ErrorIs(t, refused.Declassify(t.Context(), declassify), api.Unauthorized)
}
