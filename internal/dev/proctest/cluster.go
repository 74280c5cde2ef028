package proctest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"time"
)

// Build compiles commands of this module into dir.
func Build(dir string, commands ...string) error {
	args := []string{"build", "-o", dir + string(filepath.Separator)}
	for _, command := range commands {
		args = append(args, "github.com/whitewater-go/whitewater/cmd/"+command)
	}
	if output, err := exec.Command("go", args...).CombinedOutput(); err != nil {
		return fmt.Errorf("building %v: %w\n%s", commands, err, output)
	}
	return nil
}

// Binary is the path of a command that Build put in dir.
func Binary(dir, command string) string {
	if runtime.GOOS == "windows" {
		command += ".exe"
	}
	return filepath.Join(dir, command)
}

// Cluster is three `whitewater dev --node N` processes.
type Cluster struct {
	Dir       string
	Port      int
	Nodes     []*Process
	Endpoints []string
	ports     io.Closer
}

// NewCluster prepares the nodes without starting them.
func NewCluster(binary, dir string) (*Cluster, error) {
	port, hold, err := ReserveBlock()
	if err != nil {
		return nil, err
	}
	c := &Cluster{Dir: dir, Port: port, ports: hold}
	for n := 1; n <= 3; n++ {
		c.Endpoints = append(c.Endpoints, fmt.Sprintf("http://127.0.0.1:%d", port+n-1))
		c.Nodes = append(c.Nodes, &Process{
			Argv: []string{
				binary, "dev", "--dir", dir, "--port", strconv.Itoa(port), "--node", strconv.Itoa(n),
				"--log-level", "info",
			},
			LogPath: filepath.Join(dir, fmt.Sprintf("node-%d.log", n)),
		})
	}
	return c, nil
}

// Start starts the nodes that are not running, and waits until all can serve.
func (c *Cluster) Start(ctx context.Context) error {
	for _, node := range c.Nodes {
		if !node.Running() {
			if err := node.Start(); err != nil {
				return err
			}
		}
	}
	for _, endpoint := range c.Endpoints {
		if err := AwaitHealthy(ctx, endpoint); err != nil {
			return err
		}
	}
	return nil
}

// Close kills the nodes.
func (c *Cluster) Close() {
	for _, node := range c.Nodes {
		node.Kill()
	}
	_ = c.ports.Close()
}

// AwaitHealthy waits up to a minute for a gateway to say that it can serve.
func AwaitHealthy(ctx context.Context, endpoint string) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	probe := http.Client{Timeout: 2 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}
	return Until(ctx, func() error {
		response, err := probe.Get(endpoint + "/health")
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if body, _ := io.ReadAll(response.Body); response.StatusCode != http.StatusOK {
			return errors.New(endpoint + ": " + string(body))
		}
		return nil
	})
}
