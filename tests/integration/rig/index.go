//go:build unix

package rig

import (
	"errors"
	"slices"
)

// IndexFaults lists those that bear on StateStores. The Riverbed must Also run Index.
func IndexFaults() []Fault {
	return []Fault{
		{"kill two of index", func(s strike) error {
			return s.kill(slices.Concat(s.victim.Processes(Index), s.other().Processes(Index)))
		}},
		{"kill index and storage", func(s strike) error {
			return s.kill(slices.Concat(s.victim.Processes(Index), s.other().Processes(Storage)))
		}},
		{"kill all of index and storage", func(s strike) error { s.Processes(Index, Storage).Kill(); return nil }},
		{"freeze index and storage", func(s strike) error { return s.freeze(s.victim.Processes(Index, Storage)) }},
		{"wipe index", func(s strike) error { return errors.Join(s.kill(s.victim.Processes(Index)), s.victim.Wipe(Index)) }},
		{"flip a bit in index", func(s strike) error { return s.damage(Index, FlipBit) }},
	}
}
