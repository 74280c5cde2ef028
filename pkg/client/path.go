package client

import (
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

// path is the way to one endpoint, and what has been found out about the proxies on it. It speaks HTTP/2 where it can,
// and HTTP/1.1 where it must.
type path struct {
	http2, http1 http.RoundTripper
	pace         *pace

	onlyHTTP1 finding
	// hungUp says that HTTP/1.1 got through where HTTP/2 was hung up on, and that HTTP/2 has not worked since.
	hungUp atomic.Bool
	// These say that a proxy passes a body on only once it has all of it.
	holdsRequests, holdsResponses finding
	// peer is who gave the last answer.
	peer atomic.Int32
}

// The peers of a path. A gateway names no server in its answers, and most proxies do.
const (
	unknownPeer int32 = iota
	gatewayPeer
	proxyPeer
)

// newPath uses the given transport for everything, unless that is nil.
func newPath(given http.RoundTripper, secure bool, trust *tls.Config, pace *pace) *path {
	p := &path{http2: given, http1: given, pace: pace}
	if given == nil {
		dial := (&net.Dialer{Timeout: dialTimeout}).DialContext
		p.http2 = newHTTP2(dial, secure, trust, p.uploadTime)
		p.http1 = newHTTP1(dial, secure, trust)
	}
	return p
}

// closeIdle is for a path that has its own transports.
func (p *path) closeIdle() {
	for _, transport := range []http.RoundTripper{p.http2, p.http1} {
		transport.(*http.Transport).CloseIdleConnections()
	}
}

// roundTrip sends a request that has an end, in whichever protocol gets through.
func (p *path) roundTrip(request *http.Request) (*http.Response, error) {
	if p.onlyHTTP1.holds() {
		return p.http1.RoundTrip(request)
	}
	hungUpBefore := p.hungUp.Load() // requests that are dropped together count once
	response, err := p.RoundTrip(request)
	if !errors.Is(err, errNoHTTP2) {
		return response, err
	}
	inDoubt := errors.Is(err, errHungUp) && !hungUpBefore
	again := request.Clone(request.Context())
	again.Body, _ = request.GetBody() // it is in memory
	response, err = p.http1.RoundTrip(again)
	switch {
	case err != nil:
	case inDoubt:
		p.hungUp.Store(true)
	default:
		p.onlyHTTP1.note()
	}
	return response, err
}

// RoundTrip sends a request in HTTP/2. After errNoHTTP2, none of it has left.
func (p *path) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.ContentLength < 0 || request.ContentLength > minFrameBytes {
		request = p.pace.apply(request)
	}
	response, err := p.http2.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	p.hungUp.Store(false)
	if len(response.Header["Server"]) > 0 || len(response.Header["Via"]) > 0 {
		p.peer.Store(proxyPeer)
	} else {
		p.peer.Store(gatewayPeer)
	}
	return response, nil
}

// uploadTime is how long the peer may be silent while so many bytes reach it. A gateway answers each frame as it
// comes, but a proxy may say nothing until it has them all.
func (p *path) uploadTime(bytes int) time.Duration {
	if p.peer.Load() == gatewayPeer {
		return 0
	}
	return p.pace.timeFor(bytes)
}

// streamsRequests reports whether a request without an end is worth trying.
func (p *path) streamsRequests() bool { return !p.onlyHTTP1.holds() && !p.holdsRequests.holds() }

// streamsResponses reports whether a response without an end is worth trying. It is not through any proxy, since one
// that holds back only the last few bytes could not be told from a Feed with no more records.
func (p *path) streamsResponses() bool {
	return !p.onlyHTTP1.holds() && !p.holdsResponses.holds() && p.peer.Load() != proxyPeer
}

// A finding holds for firstFindingAge, and twice as long each time that it is made again soon after. So a mistaken one
// is soon forgotten, and a true one is seldom put to the test.
const (
	firstFindingAge = time.Minute
	maxFindingAge   = time.Hour
)

// finding is something that has been seen of a path, and may cease to be so.
type finding struct {
	mu    sync.Mutex
	age   time.Duration
	until time.Time
}

func (f *finding) holds() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.age > 0 && time.Now().Before(f.until)
}

func (f *finding) note() {
	f.mu.Lock()
	defer f.mu.Unlock()
	switch lapsed := time.Since(f.until); {
	case lapsed < 0:
		return
	case lapsed < f.age:
		f.age = min(2*f.age, maxFindingAge)
	default:
		f.age = firstFindingAge
	}
	f.until = time.Now().Add(f.age)
}
