package client

import (
	"context"
	"net/http"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/pkg/api"
)

var (
	healthRoute   = route[none, api.Health]{method: http.MethodGet, path: api.RouteHealth}
	scriptRoute   = route[api.Script, api.Execution]{method: http.MethodPost, path: api.RouteWCL, writes: true}
	commandsRoute = route[api.Commands, api.Execution]{method: http.MethodPost, path: api.RouteCommands, writes: true}
)

// Health waits for a gateway that can serve, and returns what it says of itself.
func (c *Client) Health(ctx context.Context) (api.Health, error) {
	return healthRoute.call(ctx, c, none{})
}

// Execute runs a WCL script. Its statements are applied one by one, so those
// before a failed one stay applied; the error says which they are.
func (c *Client) Execute(ctx context.Context, script string) (api.Execution, error) {
	return scriptRoute.call(ctx, c, api.Script{RequestID: uuid.New(), Script: script})
}

// Run is Execute for typed commands.
func (c *Client) Run(ctx context.Context, commands ...api.Command) (api.Execution, error) {
	request := api.Commands{RequestID: uuid.New()}
	for _, command := range commands {
		request.Commands = append(request.Commands, api.Tagged{Command: command})
	}
	return commandsRoute.call(ctx, c, request)
}
