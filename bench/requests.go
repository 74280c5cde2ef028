package main

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/cli/workload"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
)

const (
	// requestClients send a record at a time. batchClients are as many as JetStream's batches have.
	requestClients = 64
	batchClients   = 8
	batchRecords   = 500
)

// sdk is how a client makes its requests.
type sdk bool

const (
	// published SDKs speak HTTP/1.1, and draw each request id at random.
	published sdk = true
	// native is pkg/client as it comes: HTTP/2, and ids that rise with time.
	native sdk = false
)

// jsonWriter is a client with its own connections and Writer.
type jsonWriter struct {
	*client.Client
	sdk     sdk
	records []api.WriterAppend
}

func (r riverbed) openJSONWriter(ctx context.Context, as sdk, name string, perRequest int) (w jsonWriter, err error) {
	config := client.Config{Endpoints: r.nodes.Endpoints}
	w.sdk = as
	if as == published {
		config.Transport = &http.Transport{DisableCompression: true}
	}
	w.Client, err = client.New(config)
	if err != nil {
		return w, err
	}
	session, err := w.OpenWriter(ctx, name, loadFeed)
	if err == nil {
		w.records = slices.Repeat([]api.WriterAppend{{Writer: name, SessionEpoch: session.Epoch()}}, perRequest)
	}
	return w, err
}

func (w jsonWriter) send(ctx context.Context, source *workload.Source) (err error) {
	for i := range w.records {
		record := &w.records[i]
		record.Key, record.Payload = source.Next()
		if w.sdk == published {
			record.RequestID = uuid.New()
		}
	}
	if len(w.records) == 1 {
		_, err = w.Append(ctx, w.records[0])
	} else {
		_, err = w.AppendBatch(ctx, w.records)
	}
	return err
}

// appendJSON has so many clients send one request after another. Every record has a request id.
func appendJSON(as sdk, clients, perRequest int) func(context.Context, riverbed) error {
	return func(ctx context.Context, r riverbed) (err error) {
		writers := make([]jsonWriter, clients)
		sources := workload.NewSource(large).Split(clients)
		for i := range writers {
			writers[i], err = r.openJSONWriter(ctx, as, fmt.Sprint("writer", i), perRequest)
			if err != nil {
				return err
			}
			defer writers[i].Close()
		}
		written, err := inParallel(clients, large, func(i int, meter *workload.Meter) (acked int64, err error) {
			for ; err == nil && meter.Elapsed() < r.duration; acked += int64(perRequest) {
				err = writers[i].send(ctx, sources[i])
			}
			return acked, err
		})
		if err != nil {
			return err
		}
		r.note(writeRate, written.RecordsPerSec)
		_, err = r.readBack(ctx, loadFeed, written.Records)
		return err
	}
}
