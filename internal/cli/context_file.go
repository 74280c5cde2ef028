package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/whitewater-go/whitewater/internal/cli/render"
	"github.com/whitewater-go/whitewater/pkg/client"
)

// contexts is the file of saved Riverbeds.
type contexts struct {
	Current  string                  `json:"current,omitempty"`
	Contexts map[string]savedContext `json:"contexts"`
}

type savedContext struct {
	Endpoints []string `json:"endpoints"`
	APIKey    string   `json:"api_key,omitempty"`
	CAFile    string   `json:"ca_file,omitempty"`
}

func (s savedContext) config() client.Config {
	return client.Config{Endpoints: s.Endpoints, APIKey: s.APIKey, CAFile: s.CAFile}
}

const (
	contextsFile = "contexts.json"
	historyFile  = "history"
)

// configPath is where one of the command line's own files is kept.
func configPath(name string) (string, error) {
	if dir := os.Getenv("WHITEWATER_CONFIG_DIR"); dir != "" {
		return filepath.Join(dir, name), nil
	}
	dir, err := os.UserConfigDir()
	if err != nil {
		return "", fmt.Errorf("%w; set WHITEWATER_CONFIG_DIR", err)
	}
	return filepath.Join(dir, "whitewater", name), nil
}

func loadContexts() (saved contexts, _ error) {
	path, noConfigDir := configPath(contextsFile)
	if noConfigDir != nil {
		return saved, nil // none can have been saved
	}
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return saved, nil
	} else if err != nil {
		return saved, err
	}
	defer file.Close()
	err = json.NewDecoder(asText(file)).Decode(&saved)
	if err == nil && saved.Current != "" {
		err = saved.check(saved.Current)
	}
	if err != nil {
		return saved, fmt.Errorf("reading %s: %w; correct the file, or remove it", path, err)
	}
	return saved, nil
}

func (c contexts) names() []string { return slices.Sorted(maps.Keys(c.Contexts)) }

func (c contexts) check(name string) error {
	if _, found := c.Contexts[name]; !found {
		return fmt.Errorf("there is no context %q; the saved ones are %q", name, c.names())
	}
	return nil
}

// changeContexts replaces the file whole, with one that only its owner can read.
func changeContexts(change func(*contexts) error) error {
	path, err := configPath(contextsFile)
	if err != nil {
		return err
	}
	saved, err := loadContexts()
	if err != nil {
		return err
	}
	if saved.Contexts == nil {
		saved.Contexts = map[string]savedContext{}
	}
	if err := change(&saved); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), contextsFile)
	if err != nil {
		return err
	}
	defer os.RemoveAll(file.Name())
	if err := errors.Join(render.JSON(file, saved), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
