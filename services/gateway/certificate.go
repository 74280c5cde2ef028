package gateway

import (
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"
)

// reloadInterval is how long a certificate is served before its files are read again.
const reloadInterval = time.Second

// certificate is the public port's, as its files last held it.
type certificate struct {
	certFile, keyFile string
	log               *slog.Logger

	mu      sync.Mutex
	current tls.Certificate
	readAt  time.Time
	failing bool
}

// publicTLS is nil if the gateway serves plain HTTP.
func publicTLS(cfg Config) (*tls.Config, error) {
	if cfg.TLSCert == "" && cfg.TLSKey == "" {
		return nil, nil
	}
	if cfg.TLSCert == "" || cfg.TLSKey == "" {
		return nil, errors.New("TLS needs both a certificate and its key; set --tls-cert and --tls-key")
	}
	c := &certificate{certFile: cfg.TLSCert, keyFile: cfg.TLSKey, log: cfg.Log}
	if err := c.load(); err != nil {
		return nil, fmt.Errorf("%w; give --tls-cert a PEM certificate chain, and --tls-key its PEM private key", err)
	}
	return &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: c.get}, nil
}

func (c *certificate) load() error {
	c.readAt = time.Now()
	pair, err := tls.LoadX509KeyPair(c.certFile, c.keyFile)
	if err != nil {
		return fmt.Errorf("loading the certificate %s: %w", c.certFile, err)
	}
	c.current = pair
	return nil
}

// get keeps to the last good pair while the files are missing or half renewed.
func (c *certificate) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.readAt) >= reloadInterval {
		err := c.load()
		if err != nil && !c.failing {
			c.log.Warn("serving the previous certificate", "error", err)
		}
		c.failing = err != nil
	}
	return new(c.current), nil
}
