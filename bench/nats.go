package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/whitewater-go/whitewater/internal/dev/proctest"
)

// jetStream is NATS JetStream, given every advantage that keeps the comparison
// fair: no TLS, one subject instead of 10,000 keys, clients connected straight to
// the stream's leader, and the best of its ways to publish and to read.
type jetStream struct{ name, setting string }

var (
	// synced has its only setting that syncs before it acknowledges.
	synced   = jetStream{"JetStream", "sync_interval: always"}
	unsynced = jetStream{"JetStream, unsynced", ""}
)

const natsConfig = `
server_name: n%[1]d
listen: 127.0.0.1:%[2]d
jetstream { store_dir: %[3]q, max_file_store: 1TB, %[4]s }
cluster { name: bench, listen: 127.0.0.1:%[5]d, routes: [%[6]s] }
`

// natsCluster is a running JetStream, in a trial.
type natsCluster struct {
	trialEnv
	urls  map[string]string // by server name
	conns []*nats.Conn
}

// natsStream has one subject, which is its name.
type natsStream struct{ name, leader string }

func (s natsStream) subject() string { return s.name }

func (j jetStream) trial(name string, run func(context.Context, *natsCluster) error) *trial {
	onCluster := func(ctx context.Context, l trialEnv) error { return j.with(ctx, l, run) }
	return &trial{name: j.name + ": " + name, peer: true, run: onCluster}
}

func (j jetStream) with(ctx context.Context, l trialEnv, run func(context.Context, *natsCluster) error) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	port, hold, err := proctest.ReserveBlock()
	if err != nil {
		return err
	}
	defer hold.Close()
	c := &natsCluster{trialEnv: l, urls: map[string]string{}}
	routes := fmt.Sprintf("nats://127.0.0.1:%d, nats://127.0.0.1:%d, nats://127.0.0.1:%d", port+10, port+11, port+12)
	for n := range copies {
		base := filepath.Join(l.dataDir, fmt.Sprint("n", n))
		config := fmt.Appendf(nil, natsConfig, n, port+n, base, j.setting, port+10+n, routes)
		if err := os.WriteFile(base+".conf", config, 0o600); err != nil {
			return err
		}
		process := &proctest.Process{Argv: []string{self, "-serve-nats", base + ".conf"}, LogPath: base + ".log"}
		if err := process.Start(); err != nil {
			return err
		}
		defer process.Kill()
		c.urls[fmt.Sprint("n", n)] = fmt.Sprintf("nats://127.0.0.1:%d", port+n)
	}
	err = run(ctx, c)
	for _, conn := range c.conns {
		conn.Close()
	}
	return err
}

func (c *natsCluster) connect(server string) (jetstream.JetStream, error) {
	conn, err := nats.Connect(c.urls[server])
	if err != nil {
		return nil, err
	}
	c.conns = append(c.conns, conn)
	return jetstream.New(conn, jetstream.WithPublishAsyncMaxPending(2*asyncWindow),
		jetstream.WithDefaultTimeout(time.Minute))
}

func (c *natsCluster) create(ctx context.Context, name string) (created natsStream, err error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	err = proctest.Until(ctx, func() error {
		js, err := c.connect("n0")
		if err != nil {
			return err
		}
		defer js.Conn().Close()
		attempt, cancel := context.WithTimeout(ctx, time.Second/2)
		defer cancel()
		stream, err := js.CreateStream(attempt, jetstream.StreamConfig{
			Name: name, Subjects: []string{name}, Replicas: 3, Storage: jetstream.FileStorage,
			AllowAtomicPublish: true, AllowBatchPublish: true, AllowDirect: true,
		})
		if err != nil {
			return err
		}
		created = (natsStream{name, stream.CachedInfo().Cluster.Leader})
		if created.leader == "" {
			return errors.New("the stream has no leader yet")
		}
		return nil
	})
	return created, err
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
