// Package mesh carries all traffic between services: mutual TLS, always, and
// HTTP/2 tuned for bulk data and for noticing a dead peer.
package mesh

import (
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/hex"
	"fmt"
	"math/big"
	"os"
	"strings"
	"time"
)

// ServerName is the one name in every member's certificate. A certificate proves
// membership of the Riverbed, not a host name, so nodes may change addresses.
const ServerName = "member.whitewater.internal"

// MinSecretChars is the least length of a cluster secret.
const MinSecretChars = 24

// Identity is a process's proof of membership, and its means to check others'.
type Identity struct {
	// Fingerprints tell secrets apart without giving them away: first its own,
	// then those that it accepts. An Identity from files has none.
	Fingerprints []string

	own   tls.Certificate
	roots *x509.CertPool
}

// FromSecret derives the Riverbed's certificate authority from the cluster
// secret, and signs a new key with it. There is nothing to issue or to renew.
//
// The holders of the accepted secrets are members too, which is how the secret
// is changed one process at a time.
func FromSecret(secret string, accepted ...string) (*Identity, error) {
	authority, authorityKey, err := authorityOf(secret)
	if err != nil {
		return nil, err
	}
	id := &Identity{roots: x509.NewCertPool()}
	id.trust(authority)
	for _, secret := range accepted {
		other, _, err := authorityOf(secret)
		if err != nil {
			return nil, fmt.Errorf("among the accepted secrets: %w", err)
		}
		id.trust(other)
	}

	_, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, fmt.Errorf("making a member key: %w", err)
	}
	template := certificate("Whitewater member")
	template.DNSNames = []string{ServerName}
	template.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth}
	member, err := sign(template, authority, key, authorityKey)
	if err != nil {
		return nil, err
	}
	id.own = tls.Certificate{Certificate: [][]byte{member.Raw}, PrivateKey: key}
	return id, nil
}

// authorityOf ignores the line break that a secret read from a file ends in.
func authorityOf(secret string) (*x509.Certificate, ed25519.PrivateKey, error) {
	secret = strings.TrimSpace(secret)
	if len(secret) < MinSecretChars {
		const tooShort = "the cluster secret has %d characters; use at least %d, for example from `whitewater secret`"
		return nil, nil, fmt.Errorf(tooShort, len(secret), MinSecretChars)
	}
	seed, err := hkdf.Key(sha256.New, []byte(secret), nil, "whitewater mesh authority 1", ed25519.SeedSize)
	if err != nil {
		return nil, nil, fmt.Errorf("deriving the authority's key: %w", err)
	}
	key := ed25519.NewKeyFromSeed(seed)
	template := certificate("Whitewater Riverbed")
	template.IsCA, template.KeyUsage = true, x509.KeyUsageCertSign
	authority, err := sign(template, template, key, key)
	return authority, key, err
}

func (id *Identity) trust(authority *x509.Certificate) {
	id.roots.AddCert(authority)
	id.Fingerprints = append(id.Fingerprints, hex.EncodeToString(authority.SubjectKeyId[:4]))
}

// certificate is valid at any time, so that a wrong clock cannot cut a node off.
func certificate(name string) *x509.Certificate {
	return &x509.Certificate{
		SerialNumber:          big.NewInt(1),
		Subject:               pkix.Name{CommonName: name},
		NotBefore:             time.Unix(0, 0),
		NotAfter:              time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC),
		KeyUsage:              x509.KeyUsageDigitalSignature,
		BasicConstraintsValid: true,
	}
}

func sign(template, parent *x509.Certificate, key, parentKey ed25519.PrivateKey) (*x509.Certificate, error) {
	der, err := x509.CreateCertificate(rand.Reader, template, parent, key.Public(), parentKey)
	if err != nil {
		return nil, fmt.Errorf("signing a certificate for %s: %w", template.Subject.CommonName, err)
	}
	return x509.ParseCertificate(der)
}

// FromFiles loads an operator's own authority and a certificate that it signed
// for ServerName, all in PEM.
func FromFiles(authorityFile, certFile, keyFile string) (*Identity, error) {
	authority, err := os.ReadFile(authorityFile)
	if err != nil {
		return nil, fmt.Errorf("reading the mesh authority: %w", err)
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(authority) {
		return nil, fmt.Errorf("%s holds no PEM certificate", authorityFile)
	}
	own, err := tls.LoadX509KeyPair(certFile, keyFile)
	if err != nil {
		return nil, fmt.Errorf("reading the mesh certificate and key: %w", err)
	}
	if err := own.Leaf.VerifyHostname(ServerName); err != nil {
		return nil, fmt.Errorf("%s must be issued for the DNS name %s: %w", certFile, ServerName, err)
	}
	return &Identity{own: own, roots: roots}, nil
}

// TLS returns a new configuration, for either end, that admits only members.
func (id *Identity) TLS(protocols ...string) *tls.Config {
	return &tls.Config{
		MinVersion:                  tls.VersionTLS13,
		Certificates:                []tls.Certificate{id.own},
		RootCAs:                     id.roots,
		ClientCAs:                   id.roots,
		ClientAuth:                  tls.RequireAndVerifyClientCert,
		ServerName:                  ServerName,
		NextProtos:                  protocols,
		DynamicRecordSizingDisabled: true,
	}
}
