package process

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// ChooseName returns the given name or, without one, the host's. A service with a
// data directory keeps the first host name there, since a container that is made
// anew around the same volume gets another.
func ChooseName(given, dir string) (string, error) {
	if given != "" {
		return given, CheckName(given)
	}
	host, _ := os.Hostname() // if there is none, the name check says so
	if dir == "" {
		return host, CheckName(host)
	}
	path := filepath.Join(dir, "node-id")
	kept, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("reading the node's name: %w", err)
	}
	if name := strings.TrimSpace(string(kept)); CheckName(name) == nil {
		return name, nil
	}
	if err := CheckName(host); err != nil {
		return "", err
	}
	err = os.MkdirAll(dir, 0o700)
	if err == nil {
		err = os.WriteFile(path, []byte(host+"\n"), 0o600)
	}
	if err != nil {
		return "", fmt.Errorf("keeping the node's name with its data: %w", err)
	}
	return host, nil
}
