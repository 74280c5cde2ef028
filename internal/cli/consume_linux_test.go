package cli

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/whitewater-go/whitewater/internal/process/program"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// source is a gateway with one Reader and one Subscription, whose records' Cursors are their payloads.
type source struct {
	mu       sync.Mutex
	payloads []string
	// acked counts the records that are acknowledged, and failedAttempts those that were failed.
	acked, failedAttempts int
	// down fails every fetch, and heldElsewhere is for how many looks another member has the records.
	down          bool
	heldElsewhere int
}

func (s *source) serve(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Cursor       string `json:"cursor"`
		Received     string `json:"received_cursor"`
		FailedCursor string `json:"failed_cursor"`
		Failed       bool   `json:"failed"`
	}
	_ = json.NewDecoder(r.Body).Decode(&request) // a GET has no body
	s.mu.Lock()
	defer s.mu.Unlock()
	s.acked = max(s.acked, slices.Index(s.payloads, request.Cursor)+1)
	if request.Failed || request.FailedCursor != "" {
		s.failedAttempts++
	}
	var answer struct {
		api.MemberState
		Records []api.Record `json:"records"`
	}
	answer.MemberEpoch = new(uint64(1))
	answer.Lease = &api.Lease{}
	fetching := r.URL.Path == api.RouteReaderFetch || r.URL.Path == api.RouteMemberFetch
	switch {
	case fetching && s.down:
		w.WriteHeader(http.StatusServiceUnavailable)
	case fetching && s.heldElsewhere == 0:
		for _, payload := range s.payloads[max(s.acked, slices.Index(s.payloads, request.Received)+1):] {
			answer.Records = append(answer.Records, api.Record{Cursor: api.Cursor(payload), Payload: []byte(payload)})
		}
	case r.URL.Path == api.RouteMemberState && s.heldElsewhere > 0:
		s.heldElsewhere--
		answer.Leases = map[uuid.UUID]api.Lease{{1}: {Windows: 1}}
	}
	_ = json.NewEncoder(w).Encode(answer)
}

// consume starts the command, and returns what waits for its status.
func (s *source) consume(ctx context.Context, t *testing.T, out io.Writer, args ...string) (status func() int) {
	isolate(t)
	root := Wwctl()
	always := []string{"consume", "--payload-only", "--retry-for=0", "--endpoint", mockGateway(t, s.serve)}
	root.SetArgs(append(always, args...))
	root.SetIn(strings.NewReader(""))
	root.SetOut(out)
	root.SetErr(io.Discard)
	ended := make(chan int, 1)
	go func() { ended <- program.Run(ctx, root) }()
	return func() int {
		select {
		case status := <-ended:
			return status
		case <-time.After(30 * time.Second):
			require.FailNow(t, "the command has not ended")
			return 0
		}
	}
}

func (s *source) requireAcked(t *testing.T, n int) {
	t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	require.Equal(t, n, s.acked)
	require.Zero(t, s.failedAttempts, "the output's failure was counted against a record")
}

func onBothKinds(t *testing.T, test func(t *testing.T, flag string)) {
	for _, kind := range []string{"reader", "subscription"} {
		t.Run(kind, func(t *testing.T) { test(t, "--"+kind+"=shop.billing") })
	}
}

func newPipe(t testing.TB) (reading, writing *os.File) {
	reading, writing, err := os.Pipe()
	require.NoError(t, err)
	t.Cleanup(func() {
		_ = reading.Close() // the test may have
		_ = writing.Close()
	})
	return reading, writing
}

func awaitBytesIn(t *testing.T, pipe *os.File) {
	require.Eventually(t, func() bool {
		unread, err := unix.IoctlGetUint32(int(pipe.Fd()), unix.TIOCINQ)
		return err == nil && unread > 0
	}, 30*time.Second, time.Millisecond)
}

func TestConsumeAcknowledgesOnlyWhatWasReadFromItsPipe(t *testing.T) {
	onBothKinds(t, func(t *testing.T, flag string) {
		s := &source{payloads: []string{"a", "b", "c"}}
		reading, writing := newPipe(t)
		status := s.consume(t.Context(), t, writing, flag, "--limit=3")
		// Like head -1, this takes all that is there, and uses one line.
		line, err := bufio.NewReader(reading).ReadString('\n')
		require.NoError(t, err)
		require.Equal(t, "a\n", line)
		awaitBytesIn(t, reading)
		require.NoError(t, reading.Close())
		require.Equal(t, 1, status())
		s.requireAcked(t, 1)
	})
}

func TestConsumeGivesBackUntriedWhatAClosedPipeRefused(t *testing.T) {
	onBothKinds(t, func(t *testing.T, flag string) {
		s := &source{payloads: []string{"a"}}
		reading, writing := newPipe(t)
		require.NoError(t, reading.Close())
		require.Equal(t, 1, s.consume(t.Context(), t, writing, flag)())
		s.requireAcked(t, 0)
	})
}

func TestConsumeRefusesAClosedOutputButNotTheNullDevice(t *testing.T) {
	for mode, acked := range map[int]int{os.O_RDWR: 0, os.O_WRONLY: 1} {
		null, err := os.OpenFile(os.DevNull, mode, 0)
		require.NoError(t, err)
		s := &source{payloads: []string{"a"}}
		require.Equal(t, 1-acked, s.consume(t.Context(), t, null, "--reader=audit", "--limit=1")())
		s.requireAcked(t, acked)
		require.NoError(t, null.Close())
	}
}

func TestOneInterruptEndsConsumeThoughNobodyReadsItsPipe(t *testing.T) {
	for name, payload := range map[string]string{"unread": "a", "full": strings.Repeat("a", 2<<20)} {
		t.Run(name, func(t *testing.T) {
			s := &source{payloads: []string{payload}}
			reading, writing := newPipe(t)
			ctx, interrupt := context.WithCancel(t.Context())
			defer interrupt()
			status := s.consume(ctx, t, writing, "--subscription=shop.billing")
			awaitBytesIn(t, reading)
			interrupt()
			require.Zero(t, status())
			s.requireAcked(t, 0)
		})
	}
}

func TestConsumeIsIdleOnlyOnceItIsCaughtUp(t *testing.T) {
	onBothKinds(t, func(t *testing.T, flag string) {
		var out strings.Builder
		s := &source{payloads: []string{"a", "b"}}
		require.Zero(t, s.consume(t.Context(), t, &out, flag, "--idle=1ns")())
		require.Equal(t, "a\nb\n", out.String())
		s.requireAcked(t, 2)

		unreachable := &source{down: true}
		require.Equal(t, 1, unreachable.consume(t.Context(), t, io.Discard, flag, "--idle=20ms")())
	})
}

func TestConsumeIsNotIdleWhileADeadMemberHoldsRecords(t *testing.T) {
	s := &source{payloads: []string{"a"}, heldElsewhere: 3}
	require.Zero(t, s.consume(t.Context(), t, io.Discard, "--subscription=shop.billing", "--idle=1ns")())
	s.requireAcked(t, 1)
}
