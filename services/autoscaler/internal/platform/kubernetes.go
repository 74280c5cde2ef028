package platform

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// Kubernetes scales workloads through their scale subresource, and deletes the claims of drained pods.
type Kubernetes struct {
	api                           server
	accountDir, namespace, prefix string
	stateful                      []string
}

// NewKubernetes acts as the service account that is mounted at accountDir, in its
// namespace. A service's workload is named prefix-service, and is a Deployment
// unless the service is among the stateful.
func NewKubernetes(url, accountDir, prefix string, stateful []string) (*Kubernetes, error) {
	namespace, err := os.ReadFile(filepath.Join(accountDir, "namespace"))
	if err != nil {
		return nil, fmt.Errorf("the kubernetes driver must run in a pod that mounts its service account: %w", err)
	}
	authority, err := os.ReadFile(filepath.Join(accountDir, "ca.crt"))
	if err != nil {
		return nil, fmt.Errorf("reading the API server's authority: %w", err)
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(authority) {
		return nil, fmt.Errorf("ca.crt in %s holds no PEM certificate", accountDir)
	}
	return &Kubernetes{
		api: server{
			url:       strings.TrimRight(url, "/"),
			transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true},
		},
		accountDir: accountDir, namespace: strings.TrimSpace(string(namespace)), prefix: prefix, stateful: stateful,
	}, nil
}

// scale is an autoscaling/v1 Scale. Its resourceVersion makes an update conditional.
type scale struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Metadata   struct {
		Name            string `json:"name"`
		Namespace       string `json:"namespace"`
		ResourceVersion string `json:"resourceVersion"`
	} `json:"metadata"`
	Spec struct {
		Replicas int `json:"replicas"`
	} `json:"spec"`
}

// Fleet implements Driver. A StatefulSet removes its highest ordinal, whose host name is its pod's.
func (k *Kubernetes) Fleet(ctx context.Context, service string) (Fleet, error) {
	var s scale
	err := k.call(ctx, http.MethodGet, service, nil, &s)
	fleet := Fleet{Size: s.Spec.Replicas}
	if slices.Contains(k.stateful, service) && fleet.Size > 0 {
		fleet.Last = fmt.Sprintf("%s-%d", s.Metadata.Name, fleet.Size-1)
	}
	return fleet, err
}

// Resize implements Driver.
func (k *Kubernetes) Resize(ctx context.Context, service string, seen Fleet, to int) error {
	var s scale
	if err := k.call(ctx, http.MethodGet, service, nil, &s); err != nil {
		return err
	}
	if s.Spec.Replicas != seen.Size {
		return errChanged(service)
	}
	s.Spec.Replicas = to
	return k.call(ctx, http.MethodPut, service, s, nil)
}

// Discard implements Driver. The StatefulSets keep every claim, since they cannot tell a drain from a mistake.
func (k *Kubernetes) Discard(ctx context.Context, service, host string) error {
	ordinal, err := strconv.Atoi(strings.TrimPrefix(host, k.prefix+"-"+service+"-"))
	if err != nil {
		return fmt.Errorf("%q is no pod of %s", host, service)
	}
	// A claim that is deleted under a pod goes when that pod next stops, with all that it has taken by then.
	fleet, err := k.Fleet(ctx, service)
	if err != nil || ordinal < fleet.Size {
		return err
	}
	claim := fmt.Sprintf("/api/v1/namespaces/%s/persistentvolumeclaims/data-%s", k.namespace, host)
	if err := k.send(ctx, http.MethodDelete, claim, nil, nil); !errors.Is(err, errNotFound) {
		return err
	}
	return nil
}

func (k *Kubernetes) call(ctx context.Context, method, service string, request, answer any) error {
	resource := "deployments"
	if slices.Contains(k.stateful, service) {
		resource = "statefulsets"
	}
	path := fmt.Sprintf("/apis/apps/v1/namespaces/%s/%s/%s-%s/scale", k.namespace, resource, k.prefix, service)
	return k.send(ctx, method, path, request, answer)
}

func (k *Kubernetes) send(ctx context.Context, method, path string, request, answer any) error {
	// The kubelet replaces the token before it expires.
	token, err := os.ReadFile(filepath.Join(k.accountDir, "token"))
	if err != nil {
		return fmt.Errorf("reading the service account's token: %w", err)
	}
	api := k.api
	api.token = strings.TrimSpace(string(token))
	return api.call(ctx, method, path, request, answer)
}
