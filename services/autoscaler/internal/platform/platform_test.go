package platform

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestKubernetesScalesOnlyWhatItHasSeen(t *testing.T) {
	replicas := 4
	version := 1
	token := "first"
	raced := false
	mux := http.NewServeMux()
	const path = " /apis/apps/v1/namespaces/streams/statefulsets/whitewater-storage/scale"
	mux.HandleFunc("GET"+path, func(w http.ResponseWriter, _ *http.Request) {
		const reply = `{"kind":"Scale","apiVersion":"autoscaling/v1",
			"metadata":{"name":"whitewater-storage","namespace":"streams","resourceVersion":"%d"},
			"spec":{"replicas":%d}}`
		_, _ = fmt.Fprintf(w, reply, version, replicas)
		if raced {
			version++
		}
	})
	mux.HandleFunc("PUT"+path, func(w http.ResponseWriter, r *http.Request) {
		var s scale
		assert.NoError(t, json.NewDecoder(r.Body).Decode(&s))
		assert.Equal(t, "autoscaling/v1 Scale whitewater-storage", s.APIVersion+" "+s.Kind+" "+s.Metadata.Name)
		if s.Metadata.ResourceVersion != strconv.Itoa(version) {
			http.Error(w, `{"message":"the object has been modified"}`, http.StatusConflict)
			return
		}
		replicas = s.Spec.Replicas
		version++
	})
	var deleted []string
	const claims = "DELETE /api/v1/namespaces/streams/persistentvolumeclaims/{name}"
	mux.HandleFunc(claims, func(w http.ResponseWriter, r *http.Request) {
		if slices.Contains(deleted, r.PathValue("name")) {
			http.NotFound(w, r)
			return
		}
		deleted = append(deleted, r.PathValue("name"))
	})
	api := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "Bearer "+token, r.Header.Get("Authorization"))
		mux.ServeHTTP(w, r)
	}))
	defer api.Close()

	dir := t.TempDir()
	_, err := NewKubernetes(api.URL, dir, "whitewater", nil)
	require.ErrorContains(t, err, "must run in a pod")
	write := func(name, text string) {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	write("namespace", "streams\n")
	write("token", token)
	write("ca.crt", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: api.Certificate().Raw})))
	k, err := NewKubernetes(api.URL, dir, "whitewater", []string{"storage"})
	require.NoError(t, err)

	fleet, err := k.Fleet(t.Context(), "storage")
	require.NoError(t, err)
	require.Equal(t, Fleet{Size: 4, Last: "whitewater-storage-3"}, fleet)

	token = "second"
	write("token", token)
	require.NoError(t, k.Resize(t.Context(), "storage", fleet, 3))
	require.Equal(t, 3, replicas)
	require.ErrorContains(t, k.Resize(t.Context(), "storage", fleet, 3), "someone else")
	raced = true
	require.ErrorContains(t, k.Resize(t.Context(), "storage", Fleet{Size: 3}, 4), "has been modified")
	require.Equal(t, 3, replicas)

	for _, pod := range []string{"whitewater-storage-2", "whitewater-storage-3", "whitewater-storage-3"} {
		require.NoError(t, k.Discard(t.Context(), "storage", pod))
	}
	require.Equal(t, []string{"data-whitewater-storage-3"}, deleted, "a pod that is wanted again keeps its claim")

	_, err = k.Fleet(t.Context(), "gateway")
	require.ErrorContains(t, err, "deployments/whitewater-gateway/scale: 404")
}

func TestANewContainerSharesNoVolumeWithItsModel(t *testing.T) {
	model := container{summary: containerSummary{Labels: map[string]string{numberLabel: "9", serviceLabel: "storage"}}}
	require.NoError(t, json.Unmarshal([]byte(`{
		"Name": "/bed2-storage-9", "Config": {"Hostname": "0a1b", "Image": "whitewater"},
		"HostConfig": {
			"Binds": ["f00d:/data:rw", "/certs:/certs:ro"], "Mounts": [{"Source": "f00d"}], "ReadonlyRootfs": true},
		"Mounts": [
			{"Type": "volume", "Source": "/volumes/f00d", "Destination": "/data", "RW": true},
			{"Type": "bind", "Source": "/certs", "Destination": "/certs"}],
		"NetworkSettings": {"Networks": {"mesh": {"IPAddress": "172.18.0.9"}, "edge": {}}}}`), &model))
	b := model.sibling("storage")
	require.Equal(t, "bed2-storage-10", b.name)
	require.Equal(t, []string{"mesh"}, b.otherNetworks)
	body, err := json.Marshal(b.body)
	require.NoError(t, err)
	require.JSONEq(t, `{
		"Image": "whitewater",
		"Labels": {"com.docker.compose.container-number": "10", "com.docker.compose.service": "storage"},
		"HostConfig": {"ReadonlyRootfs": true, "NetworkMode": "edge", "Mounts": [
			{"Type": "volume", "Source": "", "Target": "/data", "ReadOnly": false},
			{"Type": "bind", "Source": "/certs", "Target": "/certs", "ReadOnly": true}]},
		"NetworkingConfig": {"EndpointsConfig": {"edge": {"Aliases": ["storage"]}}}}`, string(body))
}
