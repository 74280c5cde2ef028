package peer

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/format/order"
	"github.com/whitewater-go/whitewater/internal/format/wire"
	"github.com/whitewater-go/whitewater/services/storage/internal/replica"
)

// pinged is a node at version 5 of run 1.
type pinged struct {
	Local
	stuck bool
}

func (n pinged) Health() (replica.Status, order.Stamp) { return replica.Status{Live: !n.stuck}, 0 }

func (pinged) Version() catalog.StoreVersion { return catalog.StoreVersion{Run: 1, Writes: 5} }

func (n pinged) Witness(_ context.Context, _ catalog.StoreID, seen catalog.StoreVersion) error {
	if seen.Writes > n.Version().Writes {
		return errors.New("an old copy")
	}
	return nil
}

func TestPongsAreWithheldByANodeThatCouldNotDoItsPart(t *testing.T) {
	for name, c := range map[string]struct {
		dataStuck, diskStuck bool
		seenWrites           uint64
		pongs                int
	}{
		"all is well":                   {seenWrites: 5, pongs: 2},
		"the data stream is stuck":      {dataStuck: true},
		"the disk is stuck":             {diskStuck: true},
		"the asker has seen it further": {seenWrites: 6},
	} {
		p := newPeer(t.Context(), &Network{local: pinged{stuck: c.diskStuck}}, catalog.Node{})
		p.liveness.streamUp()
		for range suspectAfterBeats {
			p.liveness.beat(!c.dataStuck)
		}
		var pings bytes.Buffer
		first := wire.NewFrame(kindPing, appendVersion(nil, catalog.StoreVersion{Run: 1, Writes: c.seenWrites}))
		for _, ping := range []wire.Frame{first, wire.NewFrame(kindPing)} {
			_, err := ping.WriteTo(&pings)
			require.NoError(t, err)
		}
		pongs := 0
		p.answer(&pings, func(wire.Frame) { pongs++ })
		require.Equal(t, c.pongs, pongs, name)
	}
}

func TestAPingStreamEndsWithItsPeerEvenIfItGetsNoPongs(t *testing.T) {
	p := newPeer(t.Context(), &Network{local: pinged{}}, catalog.Node{})
	pings, asker := io.Pipe()
	go func() {
		_, _ = wire.NewFrame(kindPing, appendVersion(nil, catalog.StoreVersion{Run: 1, Writes: 6})).WriteTo(asker)
		p.stop()
	}()
	p.answerPings(httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, pingPath, pings))
	_, err := asker.Write([]byte{0})
	require.ErrorIs(t, err, io.ErrClosedPipe)
}
