package client

import (
	"context"
	"encoding/json"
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

// CheckCompatible fails with api.NotSupported if the Riverbed speaks another major
// version of the protocol than this package does.
func (c *Client) CheckCompatible(ctx context.Context) error {
	health, err := c.Health(ctx)
	if err != nil {
		return err
	}
	if ours, theirs := api.CurrentProtocol().Major, health.Protocol.Major; theirs != ours {
		return api.Errorf(api.NotSupported, "the server speaks protocol %d, and this client protocol %d", theirs, ours).
			WithRemedy("check that the endpoint is a Whitewater gateway, and upgrade whichever is older")
	}
	return nil
}

// Execute runs a WCL script. Its statements are applied one by one, so those
// before a failed one stay applied; the error says which they are.
func (c *Client) Execute(ctx context.Context, script string) (api.Execution, error) {
	return c.ExecuteOnce(ctx, uuid.New(), script)
}

// ExecuteOnce is Execute under a request id of your own. Called again with the same
// id and script, it gives the first results of what has run, and runs the rest.
func (c *Client) ExecuteOnce(ctx context.Context, requestID uuid.UUID, script string) (api.Execution, error) {
	fillID(&requestID)
	return scriptRoute.call(ctx, c, api.Script{RequestID: requestID, Script: script})
}

// Run is Execute for typed commands.
func (c *Client) Run(ctx context.Context, commands ...api.Command) (api.Execution, error) {
	return c.RunOnce(ctx, uuid.New(), commands...)
}

// RunOnce is ExecuteOnce for typed commands.
func (c *Client) RunOnce(ctx context.Context, requestID uuid.UUID, commands ...api.Command) (api.Execution, error) {
	fillID(&requestID)
	request := api.Commands{RequestID: requestID}
	for _, command := range commands {
		request.Commands = append(request.Commands, api.Tagged{Command: command})
	}
	execution, err := commandsRoute.call(ctx, c, request)
	if err == nil && len(execution.Results) != len(commands) {
		return execution, errUnexpectedShape("the commands")
	}
	return execution, err
}

// RunOne runs one command, and decodes the data that it answers with.
func RunOne[Data any](ctx context.Context, c *Client, command api.Command) (data Data, err error) {
	data, _, err = runWithUnheard[Data](ctx, c, command)
	return data, err
}

// runWithUnheard is RunOne for a command that may take rights away.
func runWithUnheard[Data any](ctx context.Context, c *Client, command api.Command) (data Data, _ []string, _ error) {
	execution, err := c.Run(ctx, command)
	if err != nil {
		return data, nil, err
	}
	if json.Unmarshal(execution.Results[0].Data, &data) != nil {
		return data, nil, errUnexpectedShape(command.Tag())
	}
	return data, execution.Results[0].Unheard, nil
}

func errUnexpectedShape(request string) error {
	return api.Errorf(api.Internal, "the answer to %s is not of the expected shape", request).
		WithRemedy("check that the client and the server are compatible")
}
