//go:build unix

package integration

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/dev/history"
	"github.com/whitewater-go/whitewater/internal/process"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// sealLoad is a Feed that is sealed while it is being written, at about the time of the next fault.
type sealLoad struct {
	t    *testing.T
	tc   testCluster
	feed string
	history.History

	working sync.WaitGroup
	// last is where the seal said that the Feed ends.
	last *api.Cursor
}

func (tc testCluster) startSealLoad(t *testing.T) *sealLoad {
	s := &sealLoad{t: t, tc: tc, feed: tc.newWriter(t)}
	t.Cleanup(s.working.Wait)
	s.working.Go(s.append)
	s.working.Go(s.seal)
	return s
}

func (s *sealLoad) append() {
	for n := 0; process.Sleep(s.t.Context(), pace); n++ {
		id := history.ID{Key: fmt.Sprint("key", n), N: n}
		request := api.WriterAppend{Writer: s.feed, SessionEpoch: 1, Content: content(id.Key, payloadOf(id))}
		s.Send(id)
		result, err := s.tc.Append(s.t.Context(), request)
		s.Answer(id, result.Cursor, err)
		if errors.Is(err, api.FeedSealed) {
			return
		}
	}
}

func (s *sealLoad) seal() {
	for pause := rand.N(300 * time.Millisecond); process.Sleep(s.t.Context(), pause); pause = pace {
		if sealed, err := s.tc.SealFeed(s.t.Context(), s.feed); err == nil {
			s.last = sealed.LastCursor
			return
		}
	}
}

// check requires the Feed to hold all that was acknowledged, to end where the seal said, and to take no more.
func (s *sealLoad) check() {
	s.t.Helper()
	ended := make(chan struct{})
	go func() {
		s.working.Wait()
		close(ended)
	}()
	eventually(s.t, func() error {
		select {
		case <-ended:
			return nil
		case <-time.After(pace):
			return fmt.Errorf("%s is not sealed, or its writer has not been told", s.feed)
		}
	})
	var feed []history.Seen
	var last *api.Cursor
	for _, record := range s.tc.readAll(s.t, s.feed) {
		feed = append(feed, seenOf(s.t, record))
		last = &record.Cursor
	}
	require.NoError(s.t, s.Check(feed), s.feed)
	require.Equal(s.t, s.last, last, s.feed)
	late := api.WriterAppend{Writer: s.feed, SessionEpoch: 1, Content: content("k", "late")}
	_, err := s.tc.Append(s.t.Context(), late)
	require.ErrorIs(s.t, err, api.FeedSealed, s.feed)
}
