package client_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/format/batch"
	"github.com/whitewater-go/whitewater/internal/format/stream"
	"github.com/whitewater-go/whitewater/internal/format/wire"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
	"github.com/whitewater-go/whitewater/pkg/client/codec"
)

// behindBodyLimit speaks only HTTP/1.1, and refuses a body of over 1 MiB as nginx does. It counts those refusals.
func behindBodyLimit(t *testing.T, handle func(http.ResponseWriter, string, []byte)) (*client.Client, *atomic.Int64) {
	var refusals atomic.Int64
	server := unstarted(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == "PRI" {
			http.NotFound(w, r)
			return
		}
		body, _ := io.ReadAll(r.Body)
		if len(body) > 1<<20 {
			refusals.Add(1)
			w.WriteHeader(http.StatusRequestEntityTooLarge)
			return
		}
		handle(w, r.URL.Path, body)
	})
	server.Start()
	return connectTo(t, server.URL), &refusals
}

func TestAProducersLargestBatchesPassAProxy(t *testing.T) {
	allSent := make(chan struct{})
	c, _ := behindBodyLimit(t, func(w http.ResponseWriter, path string, body []byte) {
		if path == api.RouteProducerOpen {
			_ = json.NewEncoder(w).Encode(api.ProducerSession{ResumeAfter: -1})
			return
		}
		select {
		case <-allSent:
		case <-t.Context().Done():
		}
		frames := wire.NewReader(bytes.NewReader(body), batch.MaxFrameBytes)
		for kind, frame, err := frames.Next(); err == nil; kind, frame, err = frames.Next() {
			sent, _ := stream.ParseSendFrame(kind, frame)
			send(w, stream.Ack{Through: sent.Last(), Receipts: make([]stream.Receipt, 1)}.Frame())
		}
	})
	p, err := c.NewProducer(t.Context(), client.ProducerConfig{BatchBytes: 4 << 20})
	require.NoError(t, err)
	defer p.Close()
	const records = 20_000
	for n := range records {
		_, err := p.TrySend(client.Message{Key: fmt.Append(nil, n), Payload: make([]byte, 150)})
		require.NoError(t, err)
	}
	close(allSent)
	last, err := p.Flush(t.Context())
	require.NoError(t, err)
	require.EqualValues(t, records-1, last)
}

func TestAnUpserterKeepsToTheSizeThatAProxyTakes(t *testing.T) {
	var written atomic.Int64
	c, refusals := behindBodyLimit(t, func(w http.ResponseWriter, _ string, body []byte) {
		written.Add(int64(bytes.Count(body, []byte(api.PutRow))))
		_ = json.NewEncoder(w).Encode(api.Mutated{})
	})
	u := client.NewStore(c, "a.b", codec.String(), codec.String()).NewUpserter()
	defer u.Close()
	const rows = 400
	value := strings.Repeat("x", 32<<10)
	for n := range rows {
		require.NoError(t, u.Upsert(fmt.Sprint(n), value))
	}
	require.NoError(t, u.Flush(t.Context()))
	require.EqualValues(t, rows, written.Load())
	require.LessOrEqual(t, refusals.Load(), int64(4))
}
