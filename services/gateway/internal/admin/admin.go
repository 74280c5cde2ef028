// Package admin runs the statements of the Admin API: changes through the control
// leader, and queries on a mirror that it has just confirmed.
package admin

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/google/uuid"
	"github.com/nats-io/nats.go"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/mirror"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/gateway/internal/observe"
)

const (
	// MaxStatements bounds one request, which keeps a retry of it within the
	// outcomes that control remembers.
	MaxStatements = 10_000
	// maxCommandBytes bounds one command, since it becomes an entry in control's log.
	maxCommandBytes = 256 << 10
)

// Service is safe for concurrent use.
type Service struct {
	Bus     *nats.Conn
	Catalog *mirror.Mirror
	Observe observe.Service
}

// Run executes commands one by one, and stops at the first that fails. There is
// no transaction: those before it stay applied.
func (s Service) Run(ctx context.Context, requestID uuid.UUID, commands []api.Command) (api.Execution, error) {
	if err := check(commands); err != nil {
		return api.Execution{}, err
	}
	if requestID == uuid.Nil {
		requestID = uuid.New()
	}
	execution := api.Execution{RequestID: requestID, Authority: api.ControlPlane}
	for i, command := range commands {
		executed, err := s.run(ctx, rpc.Statement{RequestID: requestID, Position: i, Command: api.Tagged{Command: command}})
		if err != nil {
			return api.Execution{}, locate(api.AsError(err), i, len(commands))
		}
		execution.Revision, execution.Results = uint64(executed.Revision), append(execution.Results, executed.Result)
	}
	return execution, nil
}

func check(commands []api.Command) error {
	if len(commands) == 0 || len(commands) > MaxStatements {
		return api.Errorf(api.InvalidRequest, "the request has %d statements", len(commands)).
			WithRemedy("send from 1 to %d, such as SHOW FEEDS", MaxStatements)
	}
	for i, command := range commands {
		if encoded, _ := json.Marshal(command); len(encoded) > maxCommandBytes {
			return api.Errorf(api.InvalidRequest, "statement %d is %d bytes long", i+1, len(encoded)).WithRemedy("keep each under %d", maxCommandBytes)
		}
	}
	return nil
}

func (s Service) run(ctx context.Context, statement rpc.Statement) (rpc.Executed, error) {
	var answer func(catalog.State) (api.Result, error)
	switch c := statement.Command.Command.(type) {
	case api.InspectPlacement:
		answer = func(state catalog.State) (api.Result, error) { return s.Observe.Placement(ctx, state, c.Feed) }
	case api.RecoverFeed:
		answer = func(state catalog.State) (api.Result, error) {
			return s.Observe.Recover(ctx, state, c, func() error {
				_, err := rpc.AskControl(ctx, s.Bus, rpc.Execute, statement)
				return err
			})
		}
	default:
		if !catalog.IsQuery(c) {
			return rpc.AskControl(ctx, s.Bus, rpc.Execute, statement)
		}
		answer = func(state catalog.State) (api.Result, error) { return state.Query(c) }
	}
	state, err := s.Catalog.Fresh(ctx)
	if err != nil {
		return rpc.Executed{}, err
	}
	result, err := answer(state)
	return rpc.Executed{Revision: state.Revision, Result: result}, err
}

// locate says which statement failed, and which were applied.
func locate(failure *api.Error, index, count int) error {
	if count == 1 {
		return failure
	}
	applied := fmt.Sprintf("statements 1 to %d were applied", index)
	switch index {
	case 0:
		applied = "none was applied"
	case 1:
		applied = "statement 1 was applied"
	}
	return failure.WithContext("statement %d of %d failed (%s)", index+1, count, applied)
}
