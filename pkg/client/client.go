// Package client is the Go SDK for Whitewater.
//
//	c, err := client.New(client.FromEnv())
//	...
//	p, err := c.NewProducer(ctx, client.ProducerConfig{Feed: "shop.orders"})
//	...
//	_, err = p.Send(ctx, client.Message{Key: []byte("order-1"), Payload: []byte("paid")})
//	_, err = p.Flush(ctx)
//
// Every call goes to the next gateway in turn, and is repeated on the others while
// the Riverbed cannot serve it. That is always safe: a retry never makes a second
// record or runs a statement twice.
//
// Failures are *api.Error values, which errors.Is matches against an api.Code and
// against one of three outcomes: api.Refused, api.TryAgain or api.Unknown.
package client

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"os"
	"strings"
	"time"
	"unicode"

	"go.opentelemetry.io/otel/trace"

	"github.com/whitewater-go/whitewater/internal/telemetry/tracing"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// DefaultRetryFor is how long a call is repeated unless Config says otherwise.
const DefaultRetryFor = 30 * time.Second

// Config says which Riverbed to use. The zero Config is the one that
// `whitewater dev` starts.
type Config struct {
	// Endpoints are gateways, as URLs or host:port.
	Endpoints []string
	// APIKey defaults to the development key if every endpoint is on loopback.
	APIKey string
	// RetryFor bounds the repeating of one call. A negative value means one attempt.
	RetryFor time.Duration
	// CAFile is a PEM file of authorities to trust instead of the system's.
	CAFile string
	// TLS configures https endpoints further. With it or CAFile, an endpoint that
	// has no scheme is https.
	TLS *tls.Config
	// Transport replaces the client's own, which speaks HTTP/2 where it can, notices
	// a frozen gateway within seconds, and heeds HTTPS_PROXY.
	Transport http.RoundTripper
	// TracerProvider, if set, gets a span for each call, each batch that a Producer sends,
	// and each that a Consumer handles, and the Riverbed continues their traces.
	TracerProvider trace.TracerProvider
	// OnWarning hears each Warning that comes with an answer of a StateStore or an Index, such as that its rows are
	// incomplete, on the goroutine of the call. By default each kind is logged once for each name, with log/slog.
	OnWarning func(name string, warning api.Warning)
}

// FromEnv reads WHITEWATER_ENDPOINTS, or else WHITEWATER_ENDPOINT, and
// WHITEWATER_API_KEY and WHITEWATER_CA_FILE.
func FromEnv() Config {
	return Config{
		Endpoints: SplitEndpoints(cmp.Or(os.Getenv("WHITEWATER_ENDPOINTS"), os.Getenv("WHITEWATER_ENDPOINT"))),
		APIKey:    os.Getenv("WHITEWATER_API_KEY"),
		CAFile:    os.Getenv("WHITEWATER_CA_FILE"),
	}
}

// SplitEndpoints cuts a list at commas, semicolons and white space.
func SplitEndpoints(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ';' || unicode.IsSpace(r) })
}

// Client talks to one Riverbed. It is safe for concurrent use.
type Client struct {
	gateways     *rotation
	key          string
	retryFor     time.Duration
	ownTransport bool
	pace         pace
	tracer       tracing.Tracer
	permits      permits
	onWarning    func(name string, warning api.Warning)
}

// New checks the Config. It does not connect.
func New(cfg Config) (*Client, error) {
	trust, err := cfg.trust()
	if err != nil {
		return nil, err
	}
	scheme := "http"
	if trust != nil {
		scheme = "https"
	}
	gateways, err := newRotation(cfg.Endpoints, scheme)
	if err != nil {
		return nil, err
	}
	c := &Client{
		gateways:     gateways,
		key:          strings.TrimSpace(cfg.APIKey),
		retryFor:     cmp.Or(cfg.RetryFor, DefaultRetryFor),
		ownTransport: cfg.Transport == nil,
		tracer:       tracing.New(cfg.TracerProvider),
		onWarning:    cfg.OnWarning,
	}
	if c.onWarning == nil {
		c.onWarning = logWarnings()
	}
	if strings.ContainsFunc(c.key, unicode.IsControl) {
		return nil, api.Errorf(api.InvalidRequest, "the API key holds a line break or another control character").
			WithRemedy("copy it again, as one line")
	}
	if c.key == "" && gateways.onLoopback() {
		c.key = api.DevelopmentKey
	}
	for _, g := range gateways.gateways {
		g.path = newPath(cfg.Transport, g.secure, trust, &c.pace)
	}
	return c, nil
}

// Endpoints are the gateways' URLs.
func (c *Client) Endpoints() (urls []string) {
	for _, g := range c.gateways.gateways {
		urls = append(urls, g.url)
	}
	return urls
}

// HasKey reports whether the Client has an API key to send.
func (c *Client) HasKey() bool { return c.key != "" }

// Close drops idle connections. Close Producers first.
func (c *Client) Close() {
	if !c.ownTransport {
		return
	}
	for _, g := range c.gateways.gateways {
		g.path.closeIdle()
	}
}

func (cfg Config) trust() (*tls.Config, error) {
	if cfg.CAFile == "" {
		return cfg.TLS, nil
	}
	pem, err := os.ReadFile(cfg.CAFile)
	if err != nil {
		return nil, api.Errorf(api.InvalidRequest, "reading the certificate authorities: %v", err).
			WithRemedy("name a PEM file")
	}
	trust := cmp.Or(cfg.TLS.Clone(), &tls.Config{})
	trust.RootCAs = x509.NewCertPool()
	if !trust.RootCAs.AppendCertsFromPEM(bytes.TrimPrefix(pem, []byte("\uFEFF"))) {
		return nil, api.Errorf(api.InvalidRequest, "%s holds no certificate", cfg.CAFile).
			WithRemedy("name a PEM file with a BEGIN CERTIFICATE block")
	}
	return trust, nil
}
