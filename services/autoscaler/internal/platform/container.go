package platform

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// settings are passed back to the Engine as they came, but for those that are set.
type settings map[string]json.RawMessage

func set[Value any](s settings, name string, value Value) {
	s[name], _ = json.Marshal(value) // plain data always encodes
}

// container is the Engine's full description of one.
type container struct {
	summary containerSummary

	Name               string
	Config, HostConfig settings
	Mounts             []struct {
		Type, Source, Destination string
		RW                        bool
	}
	NetworkSettings struct{ Networks settings }
}

// containerSpec is a container to be made. Older Engines take one network at creation.
type containerSpec struct {
	name          string
	body          settings
	endpoint      endpoint
	otherNetworks []string
}

type endpoint struct{ Aliases []string }

type attachment struct {
	Container      string
	EndpointConfig endpoint
}

type mount struct {
	Type, Source, Target string
	ReadOnly             bool
}

// sibling is the container that would come next: the same, with a host name and
// empty volumes of its own.
func (c container) sibling(service string) containerSpec {
	number := strconv.Itoa(c.summary.number() + 1)
	b := containerSpec{
		name: strings.TrimRight(strings.TrimPrefix(c.Name, "/"), "0123456789") + number,
		body: maps.Clone(c.Config), endpoint: endpoint{Aliases: []string{service}},
	}
	delete(b.body, "Hostname")
	delete(b.body, "MacAddress")
	labels := maps.Clone(c.summary.Labels)
	labels[numberLabel] = number
	set(b.body, "Labels", labels)

	// A container that Compose has made anew names its predecessor's volumes.
	host := maps.Clone(c.HostConfig)
	mounts := []mount{}
	for _, m := range c.Mounts {
		if m.Type != "bind" {
			m.Source = ""
		}
		mounts = append(mounts, mount{m.Type, m.Source, m.Destination, !m.RW})
	}
	delete(host, "Binds")
	set(host, "Mounts", mounts)

	networks := slices.Sorted(maps.Keys(c.NetworkSettings.Networks))
	if len(networks) > 0 {
		set(host, "NetworkMode", networks[0])
		set(b.body, "NetworkingConfig", map[string]map[string]endpoint{"EndpointsConfig": {networks[0]: b.endpoint}})
		b.otherNetworks = networks[1:]
	}
	set(b.body, "HostConfig", host)
	return b
}
