package integration

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/dev/history"
	"github.com/whitewater-go/whitewater/internal/process"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
)

// pace spaces each worker's calls, so that the Riverbed has some CPU left.
const pace = 15 * time.Millisecond

// load is writers on both paths and readers of both kinds, running against one Feed.
type load struct {
	t    *testing.T
	tc   testCluster
	feed string
	history.History

	running context.Context
	stop    context.CancelFunc
	workers sync.WaitGroup

	mu sync.Mutex
	// failed joins the errors of the calls that outlasted the client's retries.
	failed error
}

// startLoad needs a Feed from newWriter.
func (tc testCluster) startLoad(t *testing.T, feed string) *load {
	l := &load{t: t, tc: tc, feed: feed}
	l.running, l.stop = context.WithCancel(t.Context())
	t.Cleanup(l.workers.Wait)
	for n := range 2 {
		l.workers.Go(func() { l.append(fmt.Sprint("request", n)) })
	}
	for _, name := range []string{"", "named"} {
		p := tc.newProducer(t, client.ProducerConfig{Feed: feed, Name: name, BufferBytes: 1 << 20})
		l.workers.Go(func() { l.produce(p, name) })
	}
	l.workers.Go(func() { l.follow(l.fetch) })
	l.workers.Go(func() { l.follow(l.stream) })
	return l
}

// payloadOf lets a reader tell a damaged record. A few are large enough for a segment.
func payloadOf(id history.ID) string {
	sum := crc32.ChecksumIEEE([]byte(id.String()))
	padding := 1
	if sum%64 == 0 {
		padding = 600
	}
	return fmt.Sprint(id.N, " ", strings.Repeat(fmt.Sprintf("%08x", sum), padding))
}

func seenOf(t *testing.T, record api.Record) history.Seen {
	id := history.ID{Key: string(record.Key)}
	_, _ = fmt.Sscan(string(record.Payload), &id.N)
	assert.Equal(t, payloadOf(id), string(record.Payload), "a damaged record was served")
	return history.Seen{ID: id, Cursor: record.Cursor}
}

func (l *load) recordFailure(err error) {
	if err != nil && l.running.Err() == nil {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.failed = errors.Join(l.failed, err)
	}
}

// append gives up on some calls early, so that outcomes of all three kinds occur.
func (l *load) append(name string) {
	for n, generation := 0, 0; process.Sleep(l.running, pace); n++ {
		id := history.ID{Key: fmt.Sprint(name, "-", generation, "-", n%8), N: n}
		request := api.WriterAppend{Writer: l.feed, SessionEpoch: 1, Content: content(id.Key, payloadOf(id))}
		ctx, cancel := l.t.Context(), func() {}
		if n%2 == 0 {
			ctx, cancel = context.WithTimeout(ctx, 500*time.Millisecond)
		}
		l.Send(id)
		result, err := l.tc.Append(ctx, request)
		l.Answer(id, result.Cursor, err)
		if ctx.Err() == nil {
			l.recordFailure(err)
		}
		cancel()
		if err != nil {
			generation++ // an abandoned record may yet land, behind its key's later ones
		}
	}
}

func (l *load) produce(p *client.Producer, name string) {
	for n := 0; process.Sleep(l.running, pace); {
		for range rand.IntN(8) {
			id := history.ID{Key: fmt.Sprint("stream", name, "-", rand.IntN(64)), N: n}
			message := client.Message{
				Key: []byte(id.Key), Payload: []byte(payloadOf(id)),
				OnDone: func(result client.Result, err error) { l.Answer(id, result.Cursor, err) },
			}
			if name != "" {
				message.Offset = int64(n)
			}
			l.Send(id)
			_, err := p.Send(l.t.Context(), message)
			n++
			if l.t.Context().Err() != nil || !assert.NoError(l.t, err, "a Producer gave up") {
				return
			}
		}
	}
	if _, err := p.Flush(l.t.Context()); l.t.Context().Err() == nil {
		assert.NoError(l.t, err, "a Producer gave up")
	}
}

type readFunc func(after api.Cursor) (records []api.Record, toEnd bool, err error)

func (l *load) fetch(after api.Cursor) ([]api.Record, bool, error) {
	const limit = 200
	page, err := l.tc.Fetch(l.running, api.Fetch{Feed: l.feed, After: after, Limit: limit})
	return page.Records, err == nil && len(page.Records) < limit, err
}

func (l *load) stream(after api.Cursor) (records []api.Record, toEnd bool, err error) {
	for record, err := range l.tc.Records(l.running, api.StreamRead{Feed: l.feed, After: after}) {
		if err != nil {
			return records, false, err
		}
		records = append(records, record)
	}
	return records, l.running.Err() == nil, nil
}

// follow keeps up with the Feed, and now and then goes back to read a part again.
func (l *load) follow(read readFunc) {
	for cursors := []api.Cursor{""}; process.Sleep(l.running, 2*pace); {
		after := cursors[len(cursors)-1]
		if rand.IntN(20) == 0 {
			after = cursors[max(len(cursors)-1-rand.IntN(50), 0)]
		}
		done := l.Read(after)
		records, toEnd, err := read(after)
		seen := make([]history.Seen, len(records))
		for i, record := range records {
			seen[i] = seenOf(l.t, record)
		}
		done(seen, toEnd)
		l.recordFailure(err)
		if len(seen) > 0 && after == cursors[len(cursors)-1] {
			cursors = append(cursors, seen[len(seen)-1].Cursor)
		}
	}
}

// awaitProgress waits for more records to be acknowledged.
func (l *load) awaitProgress() {
	l.t.Helper()
	goal := l.Tally()[history.Acknowledged] + 100
	eventually(l.t, func() error {
		if l.Tally()[history.Acknowledged] < goal {
			return errors.New("writes have not resumed")
		}
		return nil
	})
}

// check ends the load, and compares all that it was told with what each gateway now serves.
func (l *load) check() {
	l.t.Helper()
	l.stop()
	l.workers.Wait()
	l.tc.awaitReplicated(l.t, l.feed)
	for range l.tc.endpoints {
		l.checkServed()
	}
	l.t.Log(l.Tally())
}

// checkServed checks the History against one read of the whole Feed, and records that read for later checks.
func (l *load) checkServed() (records int) {
	l.t.Helper()
	var feed []history.Seen
	for _, record := range l.tc.readAll(l.t, l.feed) {
		feed = append(feed, seenOf(l.t, record))
	}
	require.NoError(l.t, l.Check(feed))
	l.Read("")(feed, true)
	return len(feed)
}
