package cli

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/whitewater-go/whitewater/internal/cli/workload"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
)

func benchCommand(g *globals) *cobra.Command {
	var spec workload.Spec
	bench := &cobra.Command{
		Use:   "bench",
		Short: "Measure a Riverbed",
		Long: `  wwctl bench write --feed bench.load --size 1024 --duration 10s
  wwctl bench read --feed bench.load

Measure a Riverbed with 10,000 keys and incompressible payloads. Only acknowledged
records count. The Feed is created if need be, and keeps what is written.`,
	}
	flags := bench.PersistentFlags()
	flags.StringVar(&spec.Feed, "feed", "bench.load", "the Feed to use")
	flags.IntVar(&spec.Size, "size", 1024, "the bytes in each payload written")
	flags.DurationVar(&spec.Duration, "duration", 10*time.Second, "how long to write for")

	measure := func(name, short string, run workload.Workload) *cobra.Command {
		cmd := newCommand(name, short, "wwctl bench "+name+" --feed bench.load --json")
		cmd.RunE = g.withClient(func(cmd *cobra.Command, c *client.Client) error {
			if spec.Size < 0 || spec.Size > api.MaxRecordBytes || spec.Duration <= 0 {
				return fmt.Errorf("--size must be from 0 to %d, and --duration above zero", api.MaxRecordBytes)
			}
			r, err := run.OnFeed(cmd.Context(), c, spec)
			if err != nil {
				return err
			}
			if g.json {
				return json.NewEncoder(cmd.OutOrStdout()).Encode(r)
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "%d records, %.0f a second, %.1f MiB/s, p50 %.2f ms, p99 %.2f ms\n",
				r.Records, r.RecordsPerSec, r.MiBPerSec, r.P50Millis, r.P99Millis)
			return err
		})
		return cmd
	}
	return group(bench,
		measure("write", "Write as fast as one Producer can", workload.Write),
		measure("latency", "Write one record at a time", workload.Latency),
		measure("read", "Read the Feed once from its start; latency is for each 1,000 records", workload.Read))
}
