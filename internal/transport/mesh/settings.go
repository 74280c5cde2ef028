package mesh

import (
	"net/http"
	"time"
)

const (
	// A connection that is silent for pingAfter is pinged, and closed if pingTimeout passes too. This is how a
	// frozen peer is noticed. One that is only too busy to read a stream still answers.
	pingAfter   = time.Second
	pingTimeout = 1200 * time.Millisecond
	// writeTimeout is how long the other end may take nothing from the socket.
	writeTimeout = 5 * time.Second

	maxFrameBytes = 1 << 20
	// Long polls are streams too, so a connection carries many.
	maxStreams = 32768

	uploadWindowBytes     = 16 << 20
	uploadConnectionBytes = 64 << 20
	// A reader that stalls pins its window, so the download one is smaller, and far below its connection's.
	downloadWindowBytes     = 4 << 20
	downloadConnectionBytes = 1 << 30
	// downloadPieceBytes of a download are sent together, which is little enough to stay in a core's cache.
	downloadPieceBytes = 256 << 10
)

func tuned(streamBytes, connectionBytes int) *http.HTTP2Config {
	return &http.HTTP2Config{
		MaxConcurrentStreams:          maxStreams,
		MaxReadFrameSize:              maxFrameBytes,
		MaxReceiveBufferPerStream:     streamBytes,
		MaxReceiveBufferPerConnection: connectionBytes,
		SendPingTimeout:               pingAfter,
		PingTimeout:                   pingTimeout,
		WriteByteTimeout:              writeTimeout,
	}
}

// onlyHTTP2 says "unencrypted" because conn has done the encrypting.
func onlyHTTP2() *http.Protocols {
	var protocols http.Protocols
	protocols.SetUnencryptedHTTP2(true)
	return &protocols
}
