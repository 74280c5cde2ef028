package mesh

import (
	"context"
	"io"
	"net/http"

	"github.com/whitewater-go/whitewater/internal/format/wire"
)

// Mux holds the calls and streams that a service answers. It is an rpc.Server.
type Mux struct{ *http.ServeMux }

// NewMux has no routes.
func NewMux() Mux {
	mux := Mux{http.NewServeMux()}
	ServeLines(mux.ServeMux)
	return mux
}

// HandleCall answers a request that comes whole.
func (m Mux) HandleCall(path string, handle func(ctx context.Context, request []byte, response io.Writer)) {
	m.HandleFunc("POST "+path, func(w http.ResponseWriter, r *http.Request) {
		request, err := wire.ReadAll(r.Body, r.ContentLength, maxLineBytes)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		handle(r.Context(), request, w)
	})
}
