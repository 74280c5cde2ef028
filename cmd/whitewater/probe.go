package main

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/whitewater-go/whitewater/internal/process"
)

func probeCommand() *cobra.Command {
	var addr string
	var wait time.Duration
	cmd := &cobra.Command{
		Use:     "probe",
		Short:   "Succeed if a service is ready, for health checks in an image without a shell",
		Example: "  docker compose exec storage-1 whitewater probe --wait 5m",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if _, _, err := process.SplitAddr(addr); err != nil {
				return errors.New("say where the service answers probes, as in --health-addr 127.0.0.1:7080")
			}
			deadline := time.Now().Add(wait)
			for {
				err := process.Probe(cmd.Context(), addr)
				if err == nil || time.Now().After(deadline) {
					return err
				}
				if !process.Sleep(cmd.Context(), 100*time.Millisecond) {
					return err
				}
			}
		},
	}
	cmd.Flags().StringVar(&addr, "health-addr", "", "the service's own --health-addr")
	cmd.Flags().DurationVar(&wait, "wait", 0, "how long to keep asking")
	return cmd
}
