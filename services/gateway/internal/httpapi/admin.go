package httpapi

import (
	"github.com/whitewater-go/whitewater/internal/wcl"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/gateway/internal/httpapi/openapi"
)

var (
	statementRights = needing("the right to each statement")
	script          = openapi.Operation{Summary: "Run WCL statements, one by one", Body: api.Script{Script: "DESCRIBE FEED " + exampleFeed}, Response: api.Execution{}}
)

var adminRoutes = []route{
	post(api.RouteWCL, statementRights, (*API).runScript, script),
	post(api.RouteWCLAlias, statementRights, (*API).runScript, script),
	post(api.RouteCommands, statementRights, (*API).runCommands, openapi.Operation{
		Summary: "Run typed commands, one by one", Response: api.Execution{},
		Body: api.Commands{Commands: []api.Tagged{{Command: api.Describe{Kind: api.KindFeed, Name: exampleFeed}}}},
	}),
}

func (a *API) runScript(c *call) error {
	request, err := decode[api.Script](c)
	if err != nil {
		return err
	}
	commands, err := wcl.Parse(request.Script)
	if err != nil {
		return err
	}
	execution, err := a.Admin.Run(c.Context(), c.caller, request.RequestID, commands)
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
	execution, err := a.Admin.Run(c.Context(), c.caller, request.RequestID, commands)
	return reply(c, execution, err)
}
