package integration

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/whitewater-go/whitewater/internal/dev/cluster"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
)

// renewCertificate writes a new self-signed pair for loopback.
func renewCertificate(t *testing.T, certFile, keyFile string) {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour)}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	require.NoError(t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(certFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}), 0o600))
	keyPEM := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})
	require.NoError(t, os.WriteFile(keyFile, keyPEM, 0o600))
}

// Node 1 has open routes, node 2 another bootstrap key, and node 3 TLS.
func TestWhatAGatewayExposes(t *testing.T) {
	const ownKey = "a-bootstrap-key-that-is-not-public"
	dir := t.TempDir()
	certFile := filepath.Join(dir, "cert.pem")
	keyFile := filepath.Join(dir, "key.pem")
	renewCertificate(t, certFile, keyFile)
	logFile, err := os.Create(filepath.Join(dir, "log"))
	require.NoError(t, err)
	t.Cleanup(func() { _ = logFile.Close() })
	logged := func() string {
		text, err := os.ReadFile(logFile.Name())
		require.NoError(t, err)
		return string(text)
	}
	log := slog.New(slog.NewTextHandler(logFile, &slog.HandlerOptions{Level: slog.LevelDebug}))
	endpoints := startCluster(t, func(n int, s *cluster.Services) {
		s.Gateway.Log, s.Control.Log, s.Storage.Log = log, log, log
		switch n {
		case 1:
			s.Gateway.OpenRoutes = true
		case 2:
			s.Gateway.AdminKey = ownKey + "\n"
		case 3:
			s.Gateway.TLSCert, s.Gateway.TLSKey = certFile, keyFile
		}
	}).endpoints
	tc := testCluster{endpoints: endpoints[1:2]}.withSecret(t, ownKey)

	t.Run("only the open routes need no key", func(t *testing.T) {
		for path, want := range map[string]int{
			api.RouteStreams: http.StatusOK, api.RouteMembers: http.StatusOK, api.RouteNodeMetrics: http.StatusOK,
			api.RouteControlPlane: http.StatusUnauthorized, api.RouteFeedRecords + "?feed=a.b": http.StatusUnauthorized,
		} {
			require.Equal(t, want, httpGet(t, endpoints[0]+path, "Authorization", "").status, path)
		}
	})

	t.Run("another site's page is refused, whatever the key", func(t *testing.T) {
		for _, endpoint := range endpoints[:2] {
			answer := httpGet(t, endpoint+api.RouteHealth, "Origin", "https://page.example")
			require.Equal(t, api.NotAllowed, decodeJSON[*api.Error](t, answer.body).Code)
			require.Equal(t, http.StatusOK, httpGet(t, endpoint+api.RouteHealth, "Origin", endpoint).status)
		}
	})

	t.Run("a bootstrap key replaces the development key", func(t *testing.T) {
		require.Equal(t, http.StatusUnauthorized, httpGet(t, endpoints[1]+api.RouteMembers).status)
	})

	t.Run("TLS carries streams and follows a renewal", func(t *testing.T) {
		trusting := func() testCluster {
			endpoint := strings.Replace(endpoints[2], "http", "https", 1)
			c, err := client.New(client.Config{Endpoints: []string{endpoint}, CAFile: certFile, RetryFor: -1})
			require.NoError(t, err)
			t.Cleanup(c.Close)
			return testCluster{Client: c}
		}
		handshake := func() error {
			_, err := trusting().Health(t.Context())
			return err
		}
		secure := trusting()
		feed := tc.newFeed(t)
		producer := secure.newProducer(t, client.ProducerConfig{Feed: feed})
		require.NoError(t, sendNumbered(t.Context(), producer, 0, 3, false))
		_, err := producer.Flush(t.Context())
		require.NoError(t, err)
		require.Equal(t, http.StatusBadRequest, httpGet(t, endpoints[2]+api.RouteHealth).status)

		require.NoError(t, os.WriteFile(keyFile, []byte("half written"), 0o600))
		eventually(t, func() error {
			require.NoError(t, handshake())
			if !strings.Contains(logged(), "serving the previous certificate") {
				return os.ErrNotExist
			}
			return nil
		})
		renewCertificate(t, certFile, keyFile)
		eventually(t, handshake)
		require.Len(t, secure.readAll(t, feed), 3, "an open connection outlives the renewal")
	})

	t.Run("no secret reaches a log or the audit trail", func(t *testing.T) {
		app := tc.withRights(t, "MANAGE ON NAMESPACE *")
		_, err := app.Execute(t.Context(), "ISSUE API KEY mistaken ROLE "+app.name+" DIGEST '"+app.secret+"'")
		require.ErrorIs(t, err, api.NotAllowed)
		tc.wcl(t, "REVOKE API KEY %s", app.name)
		_, refusal := app.Execute(t.Context(), "SHOW FEEDS")
		require.ErrorIs(t, refusal, api.Unauthorized)

		written := logged() + string(tc.wcl(t, "SHOW AUDIT EVENTS").Results[0].Data) + err.Error() + refusal.Error()
		require.Contains(t, written, "mistaken")
		for _, secret := range []string{ownKey, api.DevelopmentKey, app.secret, api.KeyDigest(app.secret)} {
			require.NotContains(t, written, secret)
		}
	})
}
