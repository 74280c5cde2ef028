package mesh

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"runtime/debug"
	"sync"
	"sync/atomic"

	"github.com/whitewater-go/whitewater/internal/format/wire"
)

// maxIdleWorkers stay after a call, on each line, so that the next one finds a stack that has grown.
const maxIdleWorkers = 4

// ServeLines lets Lines reach the routes of mux.
func ServeLines(mux *http.ServeMux) {
	mux.HandleFunc("POST "+linePath, func(w http.ResponseWriter, r *http.Request) {
		Accept(w, r, func(conn *Conn) {
			s := &lineServer{mux: mux, conn: conn, calls: make(chan lineCall), cancels: map[uint64]context.CancelFunc{}}
			defer close(s.calls)
			s.read(r.Context())
		})
	})
}

type lineServer struct {
	mux  *http.ServeMux
	conn *Conn
	// calls go to the idle workers.
	calls chan lineCall
	idle  atomic.Int32

	mu      sync.Mutex
	cancels map[uint64]context.CancelFunc
}

type lineCall struct {
	id      uint64
	request *http.Request
}

func (s *lineServer) read(ctx context.Context) {
	for frames := NewFrames(s.conn, maxLineBytes); ; {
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
	ctx, admitted := s.admit(ctx, id)
	if !admitted {
		s.answer(id, http.StatusServiceUnavailable, []byte("too many calls are under way"))
		return
	}
	request := http.Request{Method: http.MethodPost, URL: &url.URL{Path: path}, Body: io.NopCloser(bytes.NewReader(body)), ContentLength: int64(len(body))}
	call := lineCall{id, request.WithContext(ctx)}
	select {
	case s.calls <- call:
	default:
		go s.work(call)
	}
}

func (s *lineServer) admit(ctx context.Context, id uint64) (context.Context, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.cancels) >= maxLineCalls {
		return ctx, false
	}
	ctx, s.cancels[id] = context.WithCancel(ctx)
	return ctx, true
}

func (s *lineServer) work(call lineCall) {
	for more := true; more; s.idle.Add(-1) {
		s.serve(call)
		if more = s.idle.Add(1) <= maxIdleWorkers; more {
			call, more = <-s.calls
		}
	}
}

func (s *lineServer) serve(call lineCall) {
	defer s.end(call.id)
	// As in net/http, a handler's panic costs the connection and not the process.
	defer func() {
		if cause := recover(); cause != nil {
			slog.Error("a call panicked", "route", call.request.URL.Path, "cause", cause, "stack", string(debug.Stack()))
			s.conn.Close()
		}
	}()
	response := responses.Get().(*lineResponse)
	defer responses.Put(response)
	response.Reset()
	response.status = http.StatusOK
	s.mux.ServeHTTP(response, call.request)
	if call.request.Context().Err() == nil {
		s.answer(call.id, response.status, response.Bytes())
	}
}

func (s *lineServer) answer(id uint64, status int, body []byte) {
	_ = s.conn.Send(wire.NewFrame(kindAnswer, make(wire.Encoder, 0, 10).U64(id).U16(uint16(status)), body)) // a failure breaks the line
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

var responses = sync.Pool{New: func() any { return new(lineResponse) }}

func (*lineResponse) Header() http.Header { return http.Header{} }

func (r *lineResponse) WriteHeader(status int) { r.status = status }
