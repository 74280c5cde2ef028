package peer

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/services/storage/internal/replica"
)

func TestLivenessNeedsBothPongsAndData(t *testing.T) {
	for name, c := range map[string]struct{ pongs, data, live bool }{
		"both": {true, true, true}, "a stuck data stream": {true, false, false}, "withheld pongs": {false, true, false},
	} {
		var w liveness
		w.streamUp()
		w.pong(replica.Status{})
		for beat := range suspectAfterBeats {
			require.True(t, w.status().Live, "%s: suspected after only %d beats", name, beat)
			w.beat(c.data)
			if c.pongs {
				w.pong(replica.Status{})
			}
		}
		require.Equal(t, c.live, w.status().Live, name)
	}
}

func TestAGreetingNamesTheStoreAndTheVersionsInCommon(t *testing.T) {
	callee := &Network{store: uuid.New(), log: slog.New(slog.DiscardHandler)}
	caller := &Network{store: uuid.New()}
	callee.peers.Store(&map[catalog.StoreID]*peer{caller.store: {}})
	greet := func(greeting string) int {
		answer := httptest.NewRecorder()
		request := httptest.NewRequest(http.MethodPost, pingPath+"?"+greeting, nil)
		callee.admit(func(*peer, http.ResponseWriter, *http.Request) {})(answer, request)
		return answer.Code
	}
	newer := strings.Replace(caller.handshake(callee.store), "version=2", "version=3", 1)
	require.Equal(t, http.StatusOK, greet(newer), "a later release that still speaks this version")
	require.Equal(t, http.StatusUpgradeRequired, greet(strings.Replace(newer, "min=2", "min=3", 1)))
	require.Equal(t, http.StatusGone, greet(caller.handshake(uuid.New())), "a wiped node is not its former self")
}
