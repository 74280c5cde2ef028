package process

import (
	"context"
	"net"

	"github.com/whitewater-go/whitewater/internal/disk"
	"github.com/whitewater-go/whitewater/internal/process/connlimit"
	"github.com/whitewater-go/whitewater/internal/telemetry/profile"
	"github.com/whitewater-go/whitewater/internal/transport/bus"
)

// ConnectBus returns at once, and keeps a connection to some voter for ever. It prefers the voter on its own node.
// Until the connection is closed, the service answers for its profiles on it.
func (c Config) ConnectBus() (*bus.Conn, error) {
	open, closed := context.WithCancel(context.Background())
	cfg := bus.Config{Name: c.Name, TLS: c.Identity.TLS(), Log: c.Log, Closed: closed}
	for _, voter := range c.Voters {
		cfg.Servers = append(cfg.Servers, voter.BusAddr())
		if voter.Name == c.Name {
			cfg.Preferred = voter.BusAddr()
		}
	}
	conn, err := bus.Connect(cfg)
	if err != nil {
		closed()
		return nil, err
	}
	if err := profile.Serve(open, conn, c.Service, c.Name); err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

// Stateful describes a service that keeps data.
type Stateful struct {
	// Dir is its data directory, and Listen the address that its peers dial.
	Dir, Listen string
	// BeforeBus, if set, starts what must be up before the service connects to the bus, and until it has left.
	BeforeBus func() (stop func(), err error)
	// Run serves until it is told to stop, and closes the files that it has opened.
	Run func(Resources) error
}

// Resources are what one run of a Stateful service is given. They are released when it returns.
type Resources struct {
	// Dir is locked, and not yet opened.
	Dir *disk.Dir
	// Listener may close a connection to make room, until it is given to connlimit.Exempt.
	Listener net.Listener
	Bus      *bus.Conn
}

// RunStateful locks the service's directory, takes its port, connects to the bus and runs it. If that ends with
// disk.ErrDamaged, the data is set aside and the service is run again, unless ctx has ended. It is not ready in
// between.
func (c Config) RunStateful(ctx context.Context, service Stateful) error {
	return disk.Use(ctx, service.Dir, c.Log, func(dir *disk.Dir) error {
		defer c.Withdraw()
		listener, err := Listen(service.Listen, "the "+c.Service+" service")
		if err != nil {
			return err
		}
		listener = connlimit.Listener(listener, connlimit.Handshakes)
		defer listener.Close()
		if service.BeforeBus != nil {
			stop, err := service.BeforeBus()
			if err != nil {
				return err
			}
			defer stop()
		}
		conn, err := c.ConnectBus()
		if err != nil {
			return err
		}
		defer conn.Close()
		return service.Run(Resources{Dir: dir, Listener: listener, Bus: conn})
	})
}
