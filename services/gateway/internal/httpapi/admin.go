package httpapi

import (
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core"
	"github.com/whitewater-go/whitewater/services/gateway/internal/httpapi/openapi"
)

var (
	statementRights = needing("the right to each statement")
	script          = openapi.Operation{
		Summary: "Run WCL statements, one by one", Response: api.Execution{},
		Body: api.Script{Script: "DESCRIBE FEED " + exampleFeed},
	}
)

var adminRoutes = []route{
	post(api.RouteWCL, statementRights, withBody((*core.Request).RunScript), script),
	post(api.RouteWCLAlias, statementRights, withBody((*core.Request).RunScript), script),
	post(api.RouteCommands, statementRights, withBody((*core.Request).RunCommands), openapi.Operation{
		Summary: "Run typed commands, one by one", Response: api.Execution{},
		Body: api.Commands{Commands: []api.Tagged{{Command: api.Describe{Kind: api.KindFeed, Name: exampleFeed}}}},
	}),
}
