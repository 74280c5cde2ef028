package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/whitewater-go/whitewater/internal/proctest"
)

// jetStream is NATS JetStream, given every advantage that keeps the comparison
// fair: no TLS, one subject instead of 10,000 keys, clients connected straight to
// the stream's leader, and the best of its ways to publish.
type jetStream struct {
	// synced sets sync_interval: always, its only setting that syncs before it acknowledges.
	synced bool
}

func (j jetStream) name() string {
	if j.synced {
		return "JetStream, synced"
	}
	return "JetStream, unsynced"
}

const natsConfig = `
server_name: n%[1]d
listen: 127.0.0.1:%[2]d
jetstream { store_dir: %[3]q, max_file_store: 1TB, %[4]s }
cluster { name: bench, listen: 127.0.0.1:%[5]d, routes: [%[6]s] }
`

func (j jetStream) start(_ context.Context, dir string) (cluster, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	port, hold, err := proctest.ReserveBlock()
	if err != nil {
		return nil, err
	}
	c := &natsCluster{ports: hold, urls: map[string]string{}}
	sync, routes := "", fmt.Sprintf("nats://127.0.0.1:%d, nats://127.0.0.1:%d, nats://127.0.0.1:%d", port+10, port+11, port+12)
	if j.synced {
		sync = "sync_interval: always"
	}
	for n := range 3 {
		base := filepath.Join(dir, fmt.Sprint("n", n))
		process := &proctest.Process{Argv: []string{self, "-serve-nats", base + ".conf"}, LogPath: base + ".log"}
		if err = os.WriteFile(base+".conf", fmt.Appendf(nil, natsConfig, n, port+n, base, sync, port+10+n, routes), 0o600); err == nil {
			err = process.Start()
		}
		if err != nil {
			c.stop()
			return nil, err
		}
		c.servers, c.urls[fmt.Sprint("n", n)] = append(c.servers, process), fmt.Sprintf("nats://127.0.0.1:%d", port+n)
	}
	return c, nil
}

func serveNATS(ctx context.Context, configFile string) error {
	options, err := server.ProcessConfigFile(configFile)
	if err != nil {
		return err
	}
	s, err := server.NewServer(options)
	if err != nil {
		return err
	}
	s.ConfigureLogger()
	s.Start()
	<-ctx.Done()
	s.Shutdown()
	return nil
}
