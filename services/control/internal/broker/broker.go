// Package broker embeds one voter's NATS server, clustered with the others'.
package broker

import (
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/whitewater-go/whitewater/internal/process"
	"github.com/whitewater-go/whitewater/internal/process/connlimit"
	"github.com/whitewater-go/whitewater/internal/telemetry"
	"github.com/whitewater-go/whitewater/internal/transport/bus"
)

const startTimeout = 10 * time.Second

// Start listens at the voter's bus and route ports, for members only. stop
// returns once the ports are free.
func Start(cfg process.Config, listen process.Voter) (stop func(), err error) {
	// NATS would report a taken port only in its log.
	for addr, purpose := range map[string]string{listen.BusAddr(): "the bus", listen.RouteAddr(): "the bus's routes"} {
		if err := process.CheckFree(addr, purpose); err != nil {
			return nil, err
		}
	}
	options := &server.Options{
		ServerName: cfg.Name,
		Host:       listen.Host, Port: listen.BusPort(),
		TLSConfig: cfg.Identity.TLS(), TLSVerify: true,
		MaxConn:      connlimit.Bus(),
		MaxPayload:   bus.MaxMessageBytes,
		PingInterval: bus.PingInterval, MaxPingsOut: 2,
		NoSigs: true, NoSystemAccount: true,
		Cluster: server.ClusterOpts{
			Name: "whitewater",
			Host: listen.Host, Port: listen.RoutePort(),
			TLSConfig:    cfg.Identity.TLS(),
			PingInterval: bus.PingInterval, MaxPingsOut: 2,
			// Services know the voters already, and one connection is plenty.
			NoAdvertise: true, PoolSize: -1,
			Compression: server.CompressionOpts{Mode: server.CompressionOff},
		},
	}
	for _, voter := range cfg.Voters {
		if voter.Name != cfg.Name {
			options.Routes = append(options.Routes, &url.URL{Scheme: "nats-route", Host: voter.RouteAddr()})
		}
	}
	nats, err := server.NewServer(options)
	if err != nil {
		return nil, fmt.Errorf("configuring the bus: %w", err)
	}
	nats.SetLogger(logger{telemetry.Printf{Log: cfg.Log.With("part", "bus")}}, false, false)
	stop = func() { nats.Shutdown(); nats.WaitForShutdown() }
	nats.Start()
	if !nats.ReadyForConnections(startTimeout) {
		stop()
		return nil, errors.New("the bus did not start; its log lines say why")
	}
	return stop, nil
}

// logger never exits, as the stock one would. NATS calls each failed dial of a
// stopped peer an error, so its errors are shown only when debugging.
type logger struct{ telemetry.Printf }

func (l logger) Fatalf(format string, args ...any) { l.Printf.Errorf(format, args...) }
func (l logger) Errorf(format string, args ...any) { l.Infof(format, args...) }
func (l logger) Warnf(format string, args ...any)  { l.Infof(format, args...) }
