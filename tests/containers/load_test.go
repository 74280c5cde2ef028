//go:build unix

package containers

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/whitewater-go/whitewater/internal/process"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
	"github.com/whitewater-go/whitewater/pkg/client/codec"
)

const (
	feeds  = 2
	stores = 6
	// Each worker makes a call about this often.
	pace = 50 * time.Millisecond
)

// load writes numbered records on both paths, puts rows, and reads both back. Any
// call that fails ends its worker, and fails the test.
type load struct {
	t       *testing.T
	stop    context.CancelFunc
	workers errgroup.Group
	// records counts those acknowledged in each Feed, and rows those in all stores.
	records [feeds]int
	rows    int
}

func feed(n int) string { return fmt.Sprint("load.feed", n) }

func store(c *client.Client, row int) client.Store[int, string] {
	return client.NewStore(c, fmt.Sprint("load.store", row%stores), codec.JSON[int](), codec.JSON[string]())
}

func payload(n int) []byte { return fmt.Appendf(nil, "%02000d", n) }

func startLoad(t *testing.T, c *client.Client) *load {
	script := fmt.Sprintf("CREATE DOMAIN load; CREATE FEED %s; CREATE FEED %s;", feed(0), feed(1))
	for n := range stores {
		script += "DEFINE STATESTORE " + store(c, n).Name() + ";"
	}
	ctx := t.Context()
	_, err := c.Execute(ctx, script)
	require.NoError(t, err)
	producer, err := c.NewProducer(ctx, client.ProducerConfig{Feed: feed(1)})
	require.NoError(t, err)
	t.Cleanup(producer.Close)

	running, stop := context.WithCancel(ctx)
	l := &load{t: t, stop: stop}
	repeat := func(count *int, call func(n int) error) {
		l.workers.Go(func() error {
			for ; process.Sleep(running, pace); *count++ {
				if err := call(*count); err != nil {
					t.Error("a call failed: ", err)
					return err
				}
			}
			return nil
		})
	}
	repeat(&l.records[0], func(n int) error {
		content := api.Content{Key: fmt.Append(nil, n%64), Payload: payload(n)}
		if _, err := c.AppendToFeed(ctx, api.FeedAppend{Feed: feed(0), Content: content}); err != nil {
			return err
		}
		page, err := c.Fetch(ctx, api.Fetch{Feed: feed(0), Tail: true, Limit: 1})
		if err == nil && (len(page.Records) != 1 || string(page.Records[0].Payload) != string(payload(n))) {
			err = fmt.Errorf("record %d is not the Feed's last", n)
		}
		return err
	})
	repeat(&l.records[1], func(n int) error {
		pending, err := producer.Send(ctx, client.Message{Key: fmt.Append(nil, n%64), Payload: payload(n)})
		if err == nil {
			_, err = pending.Wait(ctx)
		}
		return err
	})
	repeat(&l.rows, func(n int) error {
		_, err := store(c, n).Put(ctx, n, fmt.Sprint("row ", n))
		return err
	})
	t.Cleanup(func() { _ = l.workers.Wait() }) // each has reported its error
	return l
}

func (l *load) end() {
	l.t.Helper()
	l.stop()
	require.NoError(l.t, l.workers.Wait())
}

// check requires exactly what was acknowledged, in order.
func (l *load) check(c *client.Client) {
	l.t.Helper()
	for f, count := range l.records {
		n := 0
		for record, err := range c.Records(l.t.Context(), api.StreamRead{Feed: feed(f)}) {
			require.NoError(l.t, err)
			require.Equal(l.t, payload(n), record.Payload)
			n++
		}
		require.Equal(l.t, count, n)
		require.Positive(l.t, n)
	}
	rows := 0
	for n := range stores {
		for row, err := range store(c, n).All(l.t.Context()) {
			require.NoError(l.t, err)
			require.Equal(l.t, fmt.Sprint("row ", row.Key), row.Value)
			rows++
		}
	}
	require.Equal(l.t, l.rows, rows)
	l.t.Logf("%d records and %d rows are intact, and no call failed", l.records[0]+l.records[1], rows)
}
