//go:build unix

package harness

import (
	"errors"
	"os"
	"path/filepath"
)

// restoreOldCopy takes a service back in time, as the restored snapshot of a machine would.
func (in injection) restoreOldCopy(service Service) error {
	g := in.victim.Processes(service)
	data := filepath.Join(in.victim.Data(service), "data")
	old := filepath.Join(in.victim.Data(service), "old")
	g.Kill()
	if err := errors.Join(run([]string{"cp", "-a", data, old}, ""), in.Start(in.ctx)); err != nil {
		return err
	}
	in.hold()
	g.Kill()
	if err := errors.Join(os.RemoveAll(data), os.Rename(old, data), g.Start()); err != nil || service != Storage {
		return err
	}
	return g[0].Await(in.ctx, LogScrubbed) // by when its peers have heard from it
}
