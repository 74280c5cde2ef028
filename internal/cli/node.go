package cli

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/whitewater-go/whitewater/internal/cli/render"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/pkg/client"
)

// drainInterval is how often a drain that is waited for is looked at.
const drainInterval = 500 * time.Millisecond

func nodeCommand(g *globals) *cobra.Command {
	list := newCommand("list", "List the storage nodes", "wwctl node list")
	inspect := newCommand("inspect NODE", "Show how far a drain has come, and what holds it up",
		"wwctl node inspect node-4")
	undrain := newCommand("undrain NODE", "Let a draining node take replicas again", "wwctl node undrain node-4")
	retire := newCommand("retire NODE", "Take a node that holds nothing out of the Riverbed",
		"wwctl node retire node-4")
	register := newCommand("register NODE URL", "Let a retired node join again",
		"wwctl node register node-4 https://10.0.0.4:7090")
	return group(newCommand("node", "List, drain and retire storage nodes", "wwctl node drain node-4 --wait 1h"),
		summaryCommand(g, list, (*client.Client).StorageNodes, nodeRows),
		drainCommand(g),
		namedReportCommand(g, inspect, (*client.Client).InspectDrain),
		statementCommand(g, undrain, func(args []string) (api.Command, error) {
			return api.UndrainStorageNode{Node: args[0]}, nil
		}),
		statementCommand(g, retire, func(args []string) (api.Command, error) {
			return api.RetireStorageNode{Node: args[0]}, nil
		}),
		statementCommand(g, register, func(args []string) (api.Command, error) {
			return api.RegisterStorageNode{Node: args[0], Endpoint: args[1]}, nil
		}))
}

// nodeRow is what placement goes by.
type nodeRow struct {
	api.Eligibility
	Replicas      int     `json:"replicas"`
	Endpoint      string  `json:"endpoint"`
	FailureDomain string  `json:"failure_domain"`
	FreeBytes     *uint64 `json:"free_bytes"`
}

func nodeRows(nodes []api.StorageNode) []nodeRow {
	rows := make([]nodeRow, len(nodes))
	for i, n := range nodes {
		rows[i] = nodeRow{Eligibility: n.Eligibility, Replicas: n.Replicas, Endpoint: n.Endpoint}
		if n.Capacity != nil {
			rows[i].FailureDomain = n.Capacity.FailureDomain
			rows[i].FreeBytes = &n.Capacity.DiskFreeBytes
		}
	}
	return rows
}

func drainCommand(g *globals) *cobra.Command {
	cmd := newCommand("drain NODE", "Move a node's replicas to the others",
		"wwctl node drain node-4 --wait 1h && wwctl node retire node-4")
	wait := cmd.Flags().Duration("wait", 0,
		"wait this long for the node to be ready to retire, and fail if it is not")
	cmd.RunE = g.withClient(func(cmd *cobra.Command, c *client.Client) error {
		node := cmd.Flags().Arg(0)
		if *wait <= 0 {
			return runStatement(cmd, g, c, api.DrainStorageNode{Node: node})
		}
		if err := c.DrainStorageNode(cmd.Context(), node); err != nil {
			return err
		}
		if err := awaitDrain(cmd, c, node, time.Now().Add(*wait)); err != nil {
			return err
		}
		return runStatement(cmd, g, c, api.InspectDrain{Node: node})
	})
	return cmd
}

// awaitDrain remarks on each change until the node is ready to retire.
func awaitDrain(cmd *cobra.Command, c *client.Client, node string, deadline time.Time) error {
	said := ""
	for {
		execution, err := c.Run(cmd.Context(), api.InspectDrain{Node: node})
		if err != nil {
			return err
		}
		var drain api.Drain
		result := execution.Results[0]
		if err := json.Unmarshal(result.Data, &drain); err != nil {
			return err
		}
		switch {
		case drain.ReadyToRetire:
			return nil
		case !drain.Draining:
			return fmt.Errorf("%s has been undrained meanwhile", node)
		case time.Now().After(deadline):
			return fmt.Errorf("the drain goes on, but is not done: %s", result.Message)
		case result.Message != said:
			said = result.Message
			cmd.PrintErrln(render.Line(said))
		}
		select {
		case <-cmd.Context().Done():
			return cmd.Context().Err()
		case <-time.After(drainInterval):
		}
	}
}
