package client

import (
	"context"
	"errors"
	"slices"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// Plan builds a list of commands, and checks each as it is added:
//
//	plan := client.Plan{}.
//		CreateDomain("shop").
//		CreateFeed("shop.orders").
//		CreateRole("checkout").
//		Grant("checkout", "shop.*", api.Read, api.Write)
//	_, err := c.Apply(ctx, plan)
//
// It is an immutable value: each method returns a longer Plan.
type Plan struct {
	id       uuid.UUID
	commands []api.Command
	faults   []error
}

// Add appends any commands.
func (p Plan) Add(commands ...api.Command) Plan {
	p.id = uuid.New()
	for i, command := range commands {
		if err := command.Validate(); err != nil {
			fault := api.AsError(err).WithContext("command %d, %s", len(p.commands)+i+1, command.Tag())
			p.faults = append(slices.Clip(p.faults), fault)
		}
	}
	p.commands = slices.Concat(p.commands, commands)
	return p
}

// CreateDomain appends CREATE DOMAIN.
func (p Plan) CreateDomain(name string) Plan { return p.Add(api.CreateDomain{Name: name}) }

// CreateFeed appends CREATE FEED.
func (p Plan) CreateFeed(name string) Plan { return p.Add(api.CreateFeed{Name: name}) }

// CreateWriter appends CREATE WRITER.
func (p Plan) CreateWriter(name, feed string) Plan {
	return p.Add(api.CreateWriter{Name: name, Feed: feed})
}

// CreateRole appends CREATE ROLE.
func (p Plan) CreateRole(name string) Plan { return p.Add(api.CreateRole{Name: name}) }

// Grant appends GRANT.
func (p Plan) Grant(role, namespace string, actions ...api.Action) Plan {
	return p.Add(api.GrantAccess{Role: role, Namespace: namespace, Actions: actions})
}

// Deny appends DENY.
func (p Plan) Deny(role, namespace string, actions ...api.Action) Plan {
	return p.Add(api.GrantAccess{Role: role, Namespace: namespace, Actions: actions, Effect: api.Deny})
}

// Drop appends DROP.
func (p Plan) Drop(kind api.Kind, name string) Plan { return p.Add(api.Drop{Kind: kind, Name: name}) }

// Err joins the faults of every command that no Riverbed would accept.
func (p Plan) Err() error { return errors.Join(p.faults...) }

// Apply runs a Plan, or sends nothing if it has a fault. A Plan carries its own
// request id, so applying it again settles an api.Unknown outcome.
func (c *Client) Apply(ctx context.Context, plan Plan) (api.Execution, error) {
	if err := plan.Err(); err != nil {
		return api.Execution{}, err
	}
	return c.RunOnce(ctx, plan.id, plan.commands...)
}
