package cli

import (
	"context"
	"errors"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/whitewater-go/whitewater/internal/process/program"
	"github.com/whitewater-go/whitewater/internal/retry"
)

// Nothing wakes a writer when its pipe is empty, so it looks after pauses that double between these.
const (
	minPipePause = 5 * time.Microsecond
	maxPipePause = 20 * time.Millisecond
)

// awaitRead returns once a pipe is empty, or with syscall.EPIPE if its reader has left bytes in it.
func awaitRead(ctx context.Context, pipe *os.File) error {
	fd := int(pipe.Fd())
	readerGone := false
	backoff := retry.Policy{MinPause: minPipePause, MaxPause: maxPipePause}.Backoff()
	for {
		// This comes after the poll, since a reader may take the last bytes and go at once.
		unread, err := unix.IoctlGetUint32(fd, unix.TIOCINQ)
		switch {
		case err != nil || unread == 0:
			return err
		case readerGone:
			return syscall.EPIPE
		case ctx.Err() != nil:
			return program.ErrInterrupted
		}
		// With no events asked for, only an error ends the pause early.
		pause := unix.NsecToTimespec(backoff.Next().Nanoseconds())
		ready, err := unix.Ppoll([]unix.PollFd{{Fd: int32(fd)}}, &pause, nil)
		if err != nil && !errors.Is(err, unix.EINTR) {
			return err
		}
		readerGone = ready > 0
	}
}
