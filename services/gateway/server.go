package gateway

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net"
	"net/http"
	"time"
)

const (
	// drainTimeout bounds the wait for requests in progress when stopping.
	drainTimeout = 10 * time.Second
	// These bound what HTTP/2 buffers of bodies that are not being read.
	streamWindowBytes     = 2 << 20
	connectionWindowBytes = 32 << 20
)

// serve speaks HTTP/1.1 and, for the streams, HTTP/2 on the same port, under TLS
// if secure is set.
func serve(
	ctx context.Context, listener net.Listener, secure *tls.Config, handler http.Handler, log *slog.Logger,
) error {
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	protocols.SetHTTP2(true)
	protocols.SetUnencryptedHTTP2(secure == nil)
	server := &http.Server{
		Handler:           tendConnections(handler),
		ConnContext:       connectionContext,
		TLSConfig:         secure,
		Protocols:         &protocols,
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       5 * time.Minute,
		MaxHeaderBytes:    32 << 10,
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelWarn),
		HTTP2: &http.HTTP2Config{
			MaxConcurrentStreams:          4096,
			MaxReadFrameSize:              1 << 20,
			MaxReceiveBufferPerStream:     streamWindowBytes,
			MaxReceiveBufferPerConnection: connectionWindowBytes,
			SendPingTimeout:               15 * time.Second,
			PingTimeout:                   15 * time.Second,
			WriteByteTimeout:              30 * time.Second,
		},
	}
	failed := make(chan error, 1)
	go func() {
		if secure != nil {
			failed <- server.ServeTLS(listener, "", "")
		} else {
			failed <- server.Serve(listener)
		}
	}()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	draining, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout)
	defer cancel()
	if err := server.Shutdown(draining); err != nil {
		log.Warn("cutting off requests that did not finish in time")
	}
	_ = server.Close() // the listener is closed already
	return nil
}
