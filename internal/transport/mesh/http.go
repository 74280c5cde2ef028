package mesh

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net"
	"net/http"
	"time"
)

const (
	// A connection that is silent for pingAfter is pinged, and closed if
	// pingTimeout passes too. This is how a frozen peer is noticed.
	pingAfter   = time.Second
	pingTimeout = 1200 * time.Millisecond
	dialTimeout = time.Second

	// http1 is spoken only to begin a Conn.
	http1 = "http/1.1"

	maxFrameBytes = 1 << 20
	// Long polls are streams too, so a connection carries many.
	maxStreams = 32768

	uploadWindowBytes     = 16 << 20
	uploadConnectionBytes = 64 << 20
	// A reader that stalls pins its window, so the download one is smaller, and
	// far below its connection's.
	downloadWindowBytes     = 4 << 20
	downloadConnectionBytes = 1 << 30
)

func tuned(streamBytes, connectionBytes int) *http.HTTP2Config {
	return &http.HTTP2Config{
		MaxConcurrentStreams:          maxStreams,
		MaxReadFrameSize:              maxFrameBytes,
		MaxReceiveBufferPerStream:     streamBytes,
		MaxReceiveBufferPerConnection: connectionBytes,
		SendPingTimeout:               pingAfter,
		PingTimeout:                   pingTimeout,
		WriteByteTimeout:              5 * time.Second,
	}
}

func onlyHTTP2() *http.Protocols {
	var protocols http.Protocols
	protocols.SetHTTP2(true)
	return &protocols
}

// Transport returns a new pool of connections to other members. Traffic that
// must not wait behind other traffic takes its own.
func (id *Identity) Transport() *http.Transport {
	return &http.Transport{
		DialContext:         (&net.Dialer{Timeout: dialTimeout}).DialContext,
		TLSClientConfig:     id.TLS(),
		TLSHandshakeTimeout: dialTimeout,
		IdleConnTimeout:     time.Minute,
		DisableCompression:  true,
		Protocols:           onlyHTTP2(),
		HTTP2:               tuned(downloadWindowBytes, downloadConnectionBytes),
	}
}

// Serve answers members on the listener until ctx ends, then cuts them off.
func (id *Identity) Serve(ctx context.Context, listener net.Listener, handler http.Handler, log *slog.Logger) error {
	protocols := onlyHTTP2()
	protocols.SetHTTP1(true)
	server := &http.Server{
		Handler:           handler,
		BaseContext:       func(net.Listener) context.Context { return ctx },
		Protocols:         protocols,
		HTTP2:             tuned(uploadWindowBytes, uploadConnectionBytes),
		ReadHeaderTimeout: 5 * time.Second,
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelDebug),
	}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	err := server.Serve(tls.NewListener(socketListener{listener}, id.TLS("h2", http1)))
	if ctx.Err() != nil {
		return nil
	}
	return err
}
