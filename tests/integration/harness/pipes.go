//go:build unix

package harness

import "slices"

// PipeFaults lists those that affect Pipes. ExtraServices must include Index and Pipes.
func PipeFaults() []Fault {
	return []Fault{
		{"kill all of pipes", func(in injection) error { in.Processes(Pipes).Kill(); return nil }},
		{"kill pipes, index and storage", func(in injection) error {
			return in.kill(slices.Concat(in.victim.Processes(Pipes, Index), in.other().Processes(Storage)))
		}},
		{"freeze pipes, index and storage", func(in injection) error {
			return in.freeze(in.victim.Processes(Pipes, Index, Storage))
		}},
	}
}
