package cli

import (
	"encoding/json"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/pkg/api"
)

func TestAccessSendsTheCommandThatItsWordsStandFor(t *testing.T) {
	isolate(t)
	sent := make(chan []api.Tagged, 1)
	t.Setenv("WHITEWATER_ENDPOINTS", mockGateway(t, func(w http.ResponseWriter, r *http.Request) {
		var request api.Commands
		assert.NoError(t, json.NewDecoder(r.Body).Decode(&request))
		sent <- request.Commands
		result := api.Result{Message: "done", Data: json.RawMessage(`{}`)}
		_ = json.NewEncoder(w).Encode(api.Execution{Results: []api.Result{result}})
	}))
	for want, words := range map[api.Command][]string{
		api.SetOwner{Kind: api.KindReader, Name: "r", Role: "app"}: {"access", "give", "reader", "r", "app"},
		api.SetOwner{Kind: api.KindStateStore, Name: "a.s"}:        {"access", "disown", "statestore", "a.s"},
		api.Declassify{Kind: api.KindPipe, Name: "a.p"}:            {"access", "declassify", "pipe", "a.p"},
	} {
		wwctl(t, 0, words...)
		require.Equal(t, []api.Tagged{{Command: want}}, <-sent)
	}
}
