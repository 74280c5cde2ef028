package platform

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
)

// The labels by which Compose knows its containers.
const (
	projectLabel = "com.docker.compose.project"
	serviceLabel = "com.docker.compose.service"
	numberLabel  = "com.docker.compose.container-number"
	oneOffLabel  = "com.docker.compose.oneoff"
)

// Compose scales the services of one Compose project through the Docker Engine, as
// `docker compose up --scale` would: the image has no Compose, and no Compose file.
type Compose struct {
	engine  server
	project string
}

// NewCompose touches only the containers that are labelled as the project's.
func NewCompose(socket, project string) *Compose {
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", socket)
	}
	return &Compose{
		engine: server{url: "http://docker", transport: &http.Transport{DialContext: dial}}, project: project,
	}
}

type containerSummary struct {
	ID     string `json:"Id"`
	State  string
	Labels map[string]string
}

func (l containerSummary) number() int {
	n, _ := strconv.Atoi(l.Labels[numberLabel]) // one without a number sorts first
	return n
}

// fleet is a service's containers. Its Size leaves out those that were made but never started.
type fleet struct {
	Fleet
	last         container
	neverStarted []containerSummary
}

func (c *Compose) inspect(ctx context.Context, service string) (f fleet, err error) {
	labels := []string{projectLabel + "=" + c.project, serviceLabel + "=" + service, oneOffLabel + "=False"}
	filters, _ := json.Marshal(map[string][]string{"label": labels}) // strings always encode
	var all, started []containerSummary
	listPath := "/containers/json?all=true&filters=" + url.QueryEscape(string(filters))
	if err := c.engine.call(ctx, http.MethodGet, listPath, nil, &all); err != nil {
		return f, err
	}
	for _, l := range all {
		if l.State == "created" {
			f.neverStarted = append(f.neverStarted, l)
		} else {
			started = append(started, l)
		}
	}
	if len(started) == 0 {
		const cause = "the Compose project %s has no container of a service named %s; " +
			"start one, or leave it out of --services"
		return f, fmt.Errorf(cause, c.project, service)
	}
	last := slices.MaxFunc(started, func(a, b containerSummary) int { return cmp.Compare(a.number(), b.number()) })
	if err := c.engine.call(ctx, http.MethodGet, "/containers/"+last.ID+"/json", nil, &f.last); err != nil {
		return f, err
	}
	f.last.summary = last
	f.Size = len(started)
	return f, json.Unmarshal(f.last.Config["Hostname"], &f.Last)
}

// Fleet implements Driver. The container with the highest number is the one to go.
func (c *Compose) Fleet(ctx context.Context, service string) (Fleet, error) {
	f, err := c.inspect(ctx, service)
	return f.Fleet, err
}

// Resize implements Driver.
func (c *Compose) Resize(ctx context.Context, service string, seen Fleet, to int) error {
	f, err := c.inspect(ctx, service)
	switch {
	case err != nil:
		return err
	case f.Fleet != seen:
		return errChanged(service)
	case to < f.Size:
		if err := c.engine.call(ctx, http.MethodPost, "/containers/"+f.last.summary.ID+"/stop", nil, nil); err != nil {
			return err
		}
		return c.delete(ctx, f.last.summary)
	}
	for _, l := range f.neverStarted {
		if l.number() == f.last.summary.number()+1 { // an earlier attempt got this far
			if err := c.delete(ctx, l); err != nil {
				return err
			}
		}
	}
	return c.start(ctx, f.last.sibling(service))
}

// delete takes the container's anonymous volumes with it.
func (c *Compose) delete(ctx context.Context, l containerSummary) error {
	return c.engine.call(ctx, http.MethodDelete, "/containers/"+l.ID+"?v=true", nil, nil)
}

func (c *Compose) start(ctx context.Context, spec containerSpec) error {
	var created containerSummary
	createPath := "/containers/create?name=" + url.QueryEscape(spec.name)
	if err := c.engine.call(ctx, http.MethodPost, createPath, spec.body, &created); err != nil {
		return err
	}
	attach := attachment{Container: created.ID, EndpointConfig: spec.endpoint}
	for _, network := range spec.otherNetworks {
		if err := c.engine.call(ctx, http.MethodPost, "/networks/"+network+"/connect", attach, nil); err != nil {
			return err
		}
	}
	return c.engine.call(ctx, http.MethodPost, "/containers/"+created.ID+"/start", nil, nil)
}

// Discard implements Driver. A container's volumes have gone with it.
func (*Compose) Discard(context.Context, string, string) error { return nil }
