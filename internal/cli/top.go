package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/whitewater-go/whitewater/internal/cli/render"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
)

// The escape sequences that top draws with.
const (
	enterScreen = "\x1b[?1049h\x1b[?25l"
	leaveScreen = "\x1b[?25h\x1b[?1049l"
	home        = "\x1b[H"
	clearLine   = "\x1b[K"
	clearBelow  = "\x1b[J"
)

func topCommand(g *globals) *cobra.Command {
	cmd := newCommand("top", "Show live rates and lag, until Ctrl-C", "wwctl top", "wwctl top --count 1 --json")
	interval := cmd.Flags().Duration("interval", 2*time.Second, "the time between samples, at least 1s")
	count := cmd.Flags().Uint("count", 0, "stop after this many samples")
	cmd.RunE = g.withClient(func(cmd *cobra.Command, c *client.Client) error {
		if *interval < time.Second {
			return fmt.Errorf("--interval is %v; the Riverbed counts once a second, so give 1s or more", *interval)
		}
		ctx := cmd.Context()
		out := cmd.OutOrStdout()
		ticks := time.NewTicker(*interval)
		defer ticks.Stop()
		sample, err := takeSample(ctx, c)
		if sample.Status == nil {
			return err // later failures are shown, since watching through them is the point
		}
		show := printSamples(out, g.json)
		if screen, ok := terminal(out); ok && !g.json && *count == 0 {
			_, _ = screen.WriteString(enterScreen) // the first drawing reports a failure
			defer func() { _, _ = screen.WriteString(leaveScreen) }()
			show = drawSamples(screen)
		}
		for shown := uint(1); ctx.Err() == nil; shown++ {
			if err := show(sample); err != nil || shown == *count {
				return err
			}
			select {
			case <-ctx.Done():
			case <-ticks.C:
				sample, err = takeSample(ctx, c)
				if errors.Is(err, api.Unauthorized) {
					return err
				}
			}
		}
		return nil
	})
	return cmd
}

// takeSample returns what could be had, and why the rest could not.
func takeSample(ctx context.Context, c *client.Client) (sample render.Sample, err error) {
	var asking sync.WaitGroup
	var noRates error
	asking.Go(func() { sample.Rates, noRates = optional(c.Rates(ctx)) })
	sample.Status, err = optional(c.Status(ctx, 0))
	asking.Wait()
	sample.At = time.Now().UTC()
	err = cmp.Or(err, noRates)
	if err != nil {
		sample.Error = err.Error()
	}
	return sample, err
}

func optional[Value any](value Value, err error) (*Value, error) {
	if err != nil {
		return nil, err
	}
	return &value, nil
}

// printSamples writes one after another: a line of JSON each, or text.
func printSamples(out io.Writer, asJSON bool) func(render.Sample) error {
	var top render.Top
	return func(sample render.Sample) error {
		if asJSON {
			return render.JSONLine(out, sample)
		}
		top.Add(sample)
		_, err := fmt.Fprintf(out, "%s\n\n", strings.TrimSpace(strings.Join(top.Lines(math.MaxInt, math.MaxInt), "\n")))
		return err
	}
}

// drawSamples writes each over the last, at the size that the screen has then.
func drawSamples(screen *os.File) func(render.Sample) error {
	var top render.Top
	return func(sample render.Sample) error {
		width, height, err := term.GetSize(int(screen.Fd()))
		if err != nil {
			return fmt.Errorf("measuring the terminal: %w", err)
		}
		top.Add(sample)
		// A line that touched the last column would have that cleared again.
		lines := top.Lines(cmp.Or(width, 80)-1, cmp.Or(height, 24))
		_, err = screen.WriteString(home + strings.Join(lines, clearLine+"\n") + clearLine + clearBelow)
		return err
	}
}
