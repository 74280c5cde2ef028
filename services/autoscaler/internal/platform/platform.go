// Package platform adds and removes a service's instances, on Compose or Kubernetes.
package platform

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"
)

// Fleet is a service's instances, as the platform sees them.
type Fleet struct {
	Size int
	// Last is the host name of the one that Resize would remove, if the platform says.
	Last string
}

// Driver is a platform.
type Driver interface {
	Fleet(ctx context.Context, service string) (Fleet, error)
	// Resize adds or removes one instance. It fails if the Fleet is no longer as seen.
	Resize(ctx context.Context, service string, seen Fleet, to int) error
	// Discard deletes the volume of an instance that has been drained and removed. It is safe to repeat.
	Discard(ctx context.Context, service, host string) error
}

var errNotFound = errors.New("404 Not Found")

func errChanged(service string) error {
	return fmt.Errorf("someone else has just changed the instances of %s", service)
}

const (
	// callTimeout outlasts the graceful stop of a container.
	callTimeout    = 2 * time.Minute
	maxAnswerBytes = 16 << 20
)

// server is a platform's JSON API.
type server struct {
	url       string
	transport http.RoundTripper
	token     string
}

// call sends a request, if there is one, and decodes into answer, if there is one.
func (s server) call(ctx context.Context, method, path string, request, answer any) (err error) {
	var body []byte
	if request != nil {
		body, err = json.Marshal(request)
		if err != nil {
			return err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	r, err := http.NewRequestWithContext(ctx, method, s.url+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	r.Header.Set("Content-Type", "application/json")
	if s.token != "" {
		r.Header.Set("Authorization", "Bearer "+s.token)
	}
	response, err := s.transport.RoundTrip(r)
	if err != nil {
		return fmt.Errorf("%s %s: %w", method, r.URL.Path, err)
	}
	defer response.Body.Close()
	decoder := json.NewDecoder(io.LimitReader(response.Body, maxAnswerBytes))
	if response.StatusCode >= http.StatusBadRequest {
		var refusal struct{ Message string }
		_ = decoder.Decode(&refusal) // the status says enough without it
		if response.StatusCode == http.StatusNotFound {
			return fmt.Errorf("%s %s: %w: %.500s", method, r.URL.Path, errNotFound, refusal.Message)
		}
		return fmt.Errorf("%s %s: %s: %.500s", method, r.URL.Path, response.Status, refusal.Message)
	}
	if answer == nil {
		return nil
	}
	return decoder.Decode(answer)
}
