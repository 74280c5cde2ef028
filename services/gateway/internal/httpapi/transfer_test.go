package httpapi

import (
	"io"
	"net/http"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

// link moves bytes at a rate, until its deadline.
type link struct {
	http.ResponseWriter
	bytesPerSecond int
	deadline       time.Time
}

func (l *link) setDeadline(at time.Time) error {
	l.deadline = at
	return nil
}

func (l *link) Read(p []byte) (int, error) { return l.Write(p) }

func (l *link) Write(p []byte) (int, error) {
	time.Sleep(time.Duration(len(p)) * time.Second / time.Duration(l.bytesPerSecond))
	if !l.deadline.IsZero() && time.Now().After(l.deadline) {
		return 0, os.ErrDeadlineExceeded
	}
	return len(p), nil
}

func TestATransferMayBeSlowButMustNotStall(t *testing.T) {
	const size = 8 * transferBytes
	for bytesPerSecond, want := range map[int]error{32 << 10: nil, 8 << 10: os.ErrDeadlineExceeded} {
		synctest.Test(t, func(t *testing.T) {
			l := &link{bytesPerSecond: bytesPerSecond}
			up := upload{l, transfer{setDeadline: l.setDeadline}}
			up.start()
			_, err := io.CopyN(io.Discard, &up, size)
			require.ErrorIs(t, err, want)

			down := download{l, transfer{setDeadline: l.setDeadline}}
			down.start()
			_, err = down.Write(make([]byte, size))
			require.ErrorIs(t, err, want)

			down.stop()
			_, err = down.Write(make([]byte, size))
			require.NoError(t, err)
			require.Zero(t, l.deadline)
		})
	}
}
