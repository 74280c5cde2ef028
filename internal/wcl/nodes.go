package wcl

import (
	"errors"
	"math"
	"strings"

	"github.com/whitewater-go/whitewater/pkg/api"
)

var nodeStatements = []statement{
	rule("DRAIN STORAGE NODE", "name", func(p *parser) api.Command { return api.DrainStorageNode{Node: p.node()} }),
	rule("UNDRAIN STORAGE NODE", "name", func(p *parser) api.Command { return api.UndrainStorageNode{Node: p.node()} }),
	rule("RETIRE STORAGE NODE", "name", func(p *parser) api.Command { return api.RetireStorageNode{Node: p.node()} }),
	rule("INSPECT DRAIN FOR STORAGE NODE", "name", func(p *parser) api.Command {
		return api.InspectDrain{Node: p.node()}
	}),
	rule("REGISTER STORAGE NODE", "name AT url [WITH CAPABILITIES storage, ...]", (*parser).registration),
	rule("REPORT STORAGE NODE", "name CAPACITY measure = value, ...", (*parser).capacity),
	show("STORAGE NODES", api.ListStorageNodes),
}

func (p *parser) node() string { return p.word("the name of a storage node") }

func (p *parser) registration() api.Command {
	c := api.RegisterStorageNode{Node: p.node()}
	p.expect("AT")
	c.Endpoint = p.word("its URL")
	for p.accept("WITH") {
		if p.acceptUnlisted("CERT") {
			p.expect("PIN")
			c.CertPins = strings.Split(p.word("the pins"), "|")
			continue
		}
		p.expect("CAPABILITIES")
		c.Capabilities = &api.Capabilities{}
		list(p, func() bool {
			return value(p, expectation{text: "storage, compute or gateway"}, func(text string) (bool, error) {
				return true, enable(c.Capabilities, text)
			})
		})
	}
	return c
}

// enable takes the names of capabilities, which one word may join with commas or bars.
func enable(c *api.Capabilities, names string) error {
	flags := map[string]*bool{"storage": &c.Storage, "compute": &c.Compute, "gateway": &c.Gateway}
	isSeparator := func(r rune) bool { return r == '|' || r == ',' || isSpace(r) }
	for name := range strings.FieldsFuncSeq(strings.ToLower(names), isSeparator) {
		if flags[name] == nil {
			return errors.ErrUnsupported
		}
		*flags[name] = true
	}
	return nil
}

var capacityMeasures = []string{
	"cpu_cores", "memory_bytes", "disk_total_bytes", "disk_free_bytes", "network_mbps", "failure_domain",
}

func (p *parser) capacity() api.Command {
	c := api.ReportNodeCapacity{Node: p.node()}
	p.expect("CAPACITY")
	for more := true; more && p.err == nil; more = p.accept(",") || !p.token.ends() {
		measure := p.choose(capacityMeasures...)
		p.expect("=")
		switch measure {
		case "cpu_cores":
			c.Capacity.CPUCores = int(min(p.number(), math.MaxInt32))
		case "memory_bytes":
			c.Capacity.MemoryBytes = p.number()
		case "disk_total_bytes":
			c.Capacity.DiskTotalBytes = p.number()
		case "disk_free_bytes":
			c.Capacity.DiskFreeBytes = p.number()
		case "network_mbps":
			c.Capacity.NetworkMbps = int(min(p.number(), math.MaxInt32))
		case "failure_domain":
			c.Capacity.FailureDomain = p.text("the failure domain")
		}
	}
	return c
}
