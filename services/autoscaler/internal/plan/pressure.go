package plan

import (
	"cmp"
	"slices"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/rpc/controlrpc"
)

// Capacity is what one instance of a service can do.
type Capacity struct {
	// Cores defaults to those that the instance says it may use.
	Cores float64
	// Work is per second: bytes written for storage, and requests for a gateway.
	Work float64
}

// Load is the share of a service's capacity in use, by three measures.
type Load struct{ CPU, Work, Fill float64 }

// Pressure is the greatest of them.
func (l Load) Pressure() float64 { return max(l.CPU, l.Work, l.Fill) }

// Measure averages a service's Load over its instances, between two inventories. It
// reports false if they cannot be compared.
func Measure(service controlrpc.Service, capacity Capacity, before, after controlrpc.Inventory) (load Load, ok bool) {
	var compared, running float64
	for _, now := range after.Instances {
		if now.Service != service || !now.Running {
			continue
		}
		running++
		load.Fill += now.Usage.Fill
		at := slices.IndexFunc(before.Instances, func(then controlrpc.Instance) bool {
			return then.Instance == now.Instance
		})
		if at < 0 || now.Usage.Uptime <= before.Instances[at].Usage.Uptime {
			continue
		}
		then := before.Instances[at].Usage
		seconds := (now.Usage.Uptime - then.Uptime).Seconds()
		compared++
		load.CPU += (now.Usage.CPU - then.CPU).Seconds() / seconds / cmp.Or(capacity.Cores, float64(now.CPUCores))
		load.Work += float64(now.Usage.Work-then.Work) / seconds
	}
	if compared == 0 {
		return Load{}, false
	}
	load = Load{CPU: load.CPU / compared, Work: load.Work / compared, Fill: load.Fill / running}
	if service == controlrpc.Storage {
		// The count starts again with each leader, and falls when a Feed is dropped.
		if after.Term != before.Term || after.AppendedBytes < before.AppendedBytes || !after.At.After(before.At) {
			return Load{}, false
		}
		written := catalog.Copies * float64(after.AppendedBytes-before.AppendedBytes)
		load.Work = written / after.At.Sub(before.At).Seconds() / running
	}
	if capacity.Work > 0 {
		load.Work /= capacity.Work
	} else {
		load.Work = 0
	}
	return load, true
}
