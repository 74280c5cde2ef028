//go:build unix

package rig

import (
	"errors"
	"os"
	"path/filepath"
)

// restoreOldCopy takes a service back in time, as the restored snapshot of a machine would.
func (s strike) restoreOldCopy(service Service) error {
	g := s.victim.Processes(service)
	data, old := filepath.Join(s.victim.Data(service), "data"), filepath.Join(s.victim.Data(service), "old")
	g.Kill()
	if err := errors.Join(run([]string{"cp", "-a", data, old}, ""), s.Start(s.ctx)); err != nil {
		return err
	}
	s.hold()
	g.Kill()
	if err := errors.Join(os.RemoveAll(data), os.Rename(old, data), g.Start()); err != nil || service != Storage {
		return err
	}
	return g[0].Await(s.ctx, Scrubbed) // by when its peers have heard from it
}
