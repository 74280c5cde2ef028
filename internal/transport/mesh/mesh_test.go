package mesh

import (
	"log/slog"
	"net"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"
)

// stock is net/http's own client, with a member's certificate.
func stock(id *Identity) *http.Transport {
	return &http.Transport{TLSClientConfig: id.TLS(), ForceAttemptHTTP2: true}
}

func TestOnlyHoldersOfTheSecretAreServed(t *testing.T) {
	identity := func(secret string) *Identity {
		id, err := FromSecret(secret)
		require.NoError(t, err)
		return id
	}
	const secret = "the one secret of this Riverbed"
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	server := identity(secret)
	go func() { _ = server.Serve(t.Context(), listener, http.NotFoundHandler(), slog.New(slog.DiscardHandler)) }()
	get := func(transport *http.Transport) error {
		response, err := (&http.Client{Transport: transport}).Get("https://" + listener.Addr().String())
		if err == nil {
			require.Equal(t, 2, response.ProtoMajor)
			_ = response.Body.Close()
		}
		return err
	}

	require.NoError(t, get(stock(identity(secret))))

	stranger := identity("the secret of another Riverbed")
	require.ErrorContains(t, get(stock(stranger)), "unknown authority")

	trusting := stock(stranger)
	trusting.TLSClientConfig.RootCAs = server.roots
	require.Error(t, get(trusting), "the server must check its caller too")

	_, err = FromSecret("short")
	require.ErrorContains(t, err, "at least 24")
}

func TestNeighbouringStepsOfARotationAdmitEachOther(t *testing.T) {
	const old, fresh = "the secret that is on its way out", "the secret that is on its way in"
	var steps []*Identity
	for _, secrets := range [][]string{{old}, {old + "\n", fresh}, {fresh, old}, {fresh}} {
		id, err := FromSecret(secrets[0], secrets[1:]...)
		require.NoError(t, err)
		steps = append(steps, id)
	}
	require.Equal(t, []string{steps[3].Fingerprints[0], steps[0].Fingerprints[0]}, steps[2].Fingerprints)
	for i, server := range steps {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		require.NoError(t, err)
		go func() { _ = server.Serve(t.Context(), listener, http.NotFoundHandler(), slog.New(slog.DiscardHandler)) }()
		for j, caller := range steps {
			response, err := (&http.Client{Transport: stock(caller)}).Get("https://" + listener.Addr().String())
			if err == nil {
				_ = response.Body.Close()
			}
			require.Equal(t, max(i-j, j-i) <= 1, err == nil, "step %d calls step %d: %v", j, i, err)
		}
	}
}
