package httpapi

import (
	"github.com/whitewater-go/whitewater/internal/wcl"
	"github.com/whitewater-go/whitewater/pkg/api"
)

func (a *API) runScript(c *call) error {
	request, err := decode[api.Script](c)
	if err != nil {
		return err
	}
	commands, err := wcl.Parse(request.Script)
	if err != nil {
		return err
	}
	execution, err := a.Admin.Run(c.Context(), request.RequestID, commands)
	return reply(c, execution, err)
}

func (a *API) runCommands(c *call) error {
	request, err := decode[api.Commands](c)
	if err != nil {
		return err
	}
	commands := make([]api.Command, len(request.Commands))
	for i, tagged := range request.Commands {
		commands[i] = tagged.Command
	}
	execution, err := a.Admin.Run(c.Context(), request.RequestID, commands)
	return reply(c, execution, err)
}
