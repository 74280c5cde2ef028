package core

import (
	"context"
	"strings"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/wcl"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// RunScript runs WCL statements one by one, and stops at the first that fails. It runs
// none if the Principal is sure to be refused any.
func (r *Request) RunScript(ctx context.Context, request api.Script) (api.Execution, error) {
	items := strings.Count(request.Script, ",") + strings.Count(request.Script, ";")
	if err := r.ReserveDecoding(ctx, 0, items); err != nil {
		return api.Execution{}, err
	}
	commands, err := wcl.Parse(request.Script)
	if err != nil {
		return api.Execution{}, err
	}
	return r.run(ctx, request.RequestID, commands)
}

// RunCommands is RunScript for typed commands.
func (r *Request) RunCommands(ctx context.Context, request api.Commands) (api.Execution, error) {
	commands := make([]api.Command, len(request.Commands))
	for i, tagged := range request.Commands {
		commands[i] = tagged.Command
	}
	return r.run(ctx, request.RequestID, commands)
}

// run leaves the check of rights to admin, since each kind of command has its own rule in the catalog.
func (r *Request) run(ctx context.Context, requestID uuid.UUID, commands []api.Command) (api.Execution, error) {
	return r.core.admin.Run(r.inTurn(ctx), r.principal.identity, requestID, commands)
}
