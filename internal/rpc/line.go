package rpc

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"runtime/debug"
	"sync"

	"github.com/whitewater-go/whitewater/internal/wire"
)

const (
	linePath = "/line"
	// maxLineBytes bounds one call or answer, and what waits to be sent on a line.
	maxLineBytes = 256 << 20
	// maxLineCalls may be unanswered on one line. Further ones are refused.
	maxLineCalls = 32768
)

// The frames of a line. Each begins with the number of its call.
const (
	kindCall   wire.Kind = 24 // | blob path | body
	kindCancel wire.Kind = 25
	kindAnswer wire.Kind = 26 // | u16 status | body
)

// Lines is a transport that carries whole calls over one duplex stream to each
// member, which costs a third of what a request for each does. It cannot stream a
// response, and the member must ServeLines. It is safe for concurrent use.
type Lines struct {
	ctx       context.Context
	transport http.RoundTripper

	mu     sync.Mutex
	byAddr map[string]*line
	lastID uint64
}

type line struct {
	out   *wire.Outbox
	calls map[uint64]chan []byte
	// err is set before broken is closed.
	err    error
	broken chan struct{}
}

// NewLines dials through the transport. Its streams end with ctx.
func NewLines(ctx context.Context, transport http.RoundTripper) *Lines {
	return &Lines{ctx: ctx, transport: transport, byAddr: map[string]*line{}}
}

// RoundTrip implements http.RoundTripper for a POST.
func (l *Lines) RoundTrip(request *http.Request) (*http.Response, error) {
	defer request.Body.Close()
	body := make([]byte, request.ContentLength)
	if _, err := io.ReadFull(request.Body, body); err != nil {
		return nil, err
	}
	status, answer, err := l.call(request.Context(), request.URL.Host, request.URL.Path, body)
	if err != nil {
		return nil, err
	}
	return &http.Response{StatusCode: status, Status: http.StatusText(status), Body: io.NopCloser(bytes.NewReader(answer))}, nil
}

func (l *Lines) call(ctx context.Context, addr, path string, body []byte) (status int, answer []byte, err error) {
	answered := make(chan []byte, 1)
	l.mu.Lock()
	to := l.byAddr[addr]
	if to == nil {
		to = &line{out: wire.NewOutbox(maxLineBytes), calls: map[uint64]chan []byte{}, broken: make(chan struct{})}
		l.byAddr[addr] = to
		go l.run(addr, to)
	}
	l.lastID++
	id := l.lastID
	to.calls[id] = answered
	l.mu.Unlock()
	defer func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(to.calls, id)
	}()

	if err := to.out.Put(wire.NewFrame(kindCall, make(wire.Encoder, 0, 32).U64(id).Blob([]byte(path)), body)); err != nil {
		return 0, nil, err
	}
	select {
	case frame := <-answered:
		d := wire.Decode(frame)
		return int(d.U16()), d.Rest(), nil
	case <-to.broken:
		return 0, nil, to.err
	case <-ctx.Done():
		_ = to.out.Put(wire.NewFrame(kindCancel, wire.Encoder{}.U64(id))) // a line that takes no more is about to break
		return 0, nil, ctx.Err()
	}
}

// run lasts as long as the stream, and then fails what was left unanswered.
func (l *Lines) run(addr string, to *line) {
	to.err = l.receive(addr, to)
	l.mu.Lock()
	delete(l.byAddr, addr)
	l.mu.Unlock()
	close(to.broken)
	_ = to.out.Close()
}

func (l *Lines) receive(addr string, to *line) error {
	post, err := http.NewRequestWithContext(l.ctx, http.MethodPost, "https://"+addr+linePath, nil)
	if err != nil {
		return err
	}
	response, err := wire.Dial(l.transport, post, to.out)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	for frames := wire.NewReader(response.Body, maxLineBytes); ; {
		_, frame, err := frames.Next()
		if err != nil {
			return err
		}
		d := wire.Decode(frame)
		l.mu.Lock()
		answered := to.calls[d.U64()]
		l.mu.Unlock()
		if answered != nil {
			answered <- d.Rest()
		}
	}
}

// ServeLines lets Lines reach the routes of mux.
func ServeLines(mux *http.ServeMux) {
	mux.HandleFunc("POST "+linePath, func(w http.ResponseWriter, r *http.Request) {
		s := &lineServer{mux: mux, answers: wire.NewOutbox(maxLineBytes), cancels: map[uint64]context.CancelFunc{}}
		go func() {
			defer s.answers.Close()
			s.read(r.Context(), r.Body)
		}()
		_ = s.answers.Pump(w)
	})
}

type lineServer struct {
	mux     *http.ServeMux
	answers *wire.Outbox

	mu      sync.Mutex
	cancels map[uint64]context.CancelFunc
}

func (s *lineServer) read(ctx context.Context, in io.Reader) {
	for frames := wire.NewReader(in, maxLineBytes); ; {
		kind, frame, err := frames.Next()
		if err != nil {
			return
		}
		d := wire.Decode(frame)
		if id := d.U64(); kind == kindCancel {
			s.end(id)
		} else {
			s.begin(ctx, id, string(d.Blob()), d.Rest())
		}
	}
}

func (s *lineServer) begin(ctx context.Context, id uint64, path string, body []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	response := &lineResponse{status: http.StatusOK}
	if len(s.cancels) >= maxLineCalls {
		http.Error(response, "too many calls are under way", http.StatusServiceUnavailable)
		s.answer(id, response)
		return
	}
	ctx, s.cancels[id] = context.WithCancel(ctx)
	go func() {
		defer s.end(id)
		// As in net/http, a handler's panic costs the connection and not the process.
		defer func() {
			if cause := recover(); cause != nil {
				slog.Error("a call panicked", "route", path, "cause", cause, "stack", string(debug.Stack()))
				_ = s.answers.Close()
			}
		}()
		request := http.Request{Method: http.MethodPost, URL: &url.URL{Path: path}, Body: io.NopCloser(bytes.NewReader(body))}
		s.mux.ServeHTTP(response, request.WithContext(ctx))
		s.answer(id, response)
	}()
}

func (s *lineServer) answer(id uint64, response *lineResponse) {
	header := make(wire.Encoder, 0, 10).U64(id).U16(uint16(response.status))
	if s.answers.Put(wire.NewFrame(kindAnswer, header, response.Bytes())) != nil {
		_ = s.answers.Close()
	}
}

func (s *lineServer) end(id uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if cancel, ok := s.cancels[id]; ok {
		cancel()
		delete(s.cancels, id)
	}
}

// lineResponse collects what a handler writes. Headers are not carried.
type lineResponse struct {
	bytes.Buffer
	status int
}

func (*lineResponse) Header() http.Header { return http.Header{} }

func (r *lineResponse) WriteHeader(status int) { r.status = status }
