//go:build unix

package rig

import "slices"

// PipeFaults lists those that bear on Pipes. The Riverbed must Also run Index and Pipes.
func PipeFaults() []Fault {
	return []Fault{
		{"kill all of pipes", func(s strike) error { s.Processes(Pipes).Kill(); return nil }},
		{"kill pipes, index and storage", func(s strike) error {
			return s.kill(slices.Concat(s.victim.Processes(Pipes, Index), s.other().Processes(Storage)))
		}},
		{"freeze pipes, index and storage", func(s strike) error { return s.freeze(s.victim.Processes(Pipes, Index, Storage)) }},
	}
}
