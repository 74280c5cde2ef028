package h2stream

import (
	"sync"

	"golang.org/x/net/http2"
)

// sendWindow is HTTP/2's flow control, as the sender keeps it. The reader adds to it, and the writer takes from it.
type sendWindow struct {
	// grown has a value if there may be more room than the writer last found.
	grown chan struct{}

	mu                 sync.Mutex
	connection, stream int64
	// initial is the stream's window by the other end's last settings.
	initial    int64
	frameBytes int64
}

func newSendWindow() sendWindow {
	return sendWindow{
		grown:      make(chan struct{}, 1),
		connection: defaultWindowBytes,
		stream:     defaultWindowBytes,
		initial:    defaultWindowBytes,
		frameBytes: defaultFrameBytes,
	}
}

// take gives the size of the next DATA frame, which is zero if there is no room for one.
func (w *sendWindow) take(wanted int) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	room := max(0, min(int64(wanted), w.connection, w.stream, w.frameBytes))
	w.connection -= room
	w.stream -= room
	return int(room)
}

func (w *sendWindow) grow(f *http2.WindowUpdateFrame) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if f.StreamID == 0 {
		w.connection += int64(f.Increment)
	} else {
		w.stream += int64(f.Increment)
	}
	w.wakeWriter()
}

func (w *sendWindow) applySettings(f *http2.SettingsFrame) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if bytes, ok := f.Value(http2.SettingMaxFrameSize); ok {
		w.frameBytes = min(int64(bytes), maxFrameBytes)
	}
	if bytes, ok := f.Value(http2.SettingInitialWindowSize); ok {
		w.stream += int64(bytes) - w.initial
		w.initial = int64(bytes)
	}
	w.wakeWriter()
}

func (w *sendWindow) wakeWriter() {
	select {
	case w.grown <- struct{}{}:
	default:
	}
}
