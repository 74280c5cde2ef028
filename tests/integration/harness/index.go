//go:build unix

package harness

import (
	"errors"
	"slices"
)

// IndexFaults lists those that affect StateStores. ExtraServices must include Index.
func IndexFaults() []Fault {
	return []Fault{
		{"kill two of index", func(in injection) error {
			return in.kill(slices.Concat(in.victim.Processes(Index), in.other().Processes(Index)))
		}},
		{"kill index and storage", func(in injection) error {
			return in.kill(slices.Concat(in.victim.Processes(Index), in.other().Processes(Storage)))
		}},
		{"kill all of index and storage", func(in injection) error { in.Processes(Index, Storage).Kill(); return nil }},
		{"freeze index and storage", func(in injection) error {
			return in.freeze(in.victim.Processes(Index, Storage))
		}},
		{"wipe index", func(in injection) error {
			return errors.Join(in.kill(in.victim.Processes(Index)), in.victim.Wipe(Index))
		}},
		{"flip a bit in index", func(in injection) error { return in.damage(Index, FlipBit) }},
	}
}
