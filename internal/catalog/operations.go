package catalog

import (
	"slices"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// operations has an entry for every typed command. One without is refused.
var operations = byTag(
	resourceOperations,
	domainOperations,
	feedOperations,
	reshapeOperations,
	retentionOperations,
	quotaOperations,
	nodeOperations,
	writerOperations,
	readerOperations,
	subscriptionOperations,
	roleOperations,
	keyOperations,
	[]operation{gatewayCommand(adminOnly[api.RemoveControlVoter])},
	storeOperations,
	indexOperations,
	schemaOperations,
	pipeOperations,
)

// kinds are what DESCRIBE, SHOW, RENAME and DROP work on.
var kinds = []kind{
	domains,
	feeds,
	writers,
	readers,
	subscriptions,
	roles,
	stateStores,
	indexes,
	pipes,
}

// listings are what else SHOW can list.
var listings = map[api.Listing]listing{
	api.ListHistoryPolicies: {anyKey, Access.showHistoryPolicies},
	api.ListStorageNodes:    {rule: Access.ReadsAll},

	api.ListGrants:        {anyKey, Access.showGrants},
	api.ListKeys:          {anyKey, Access.showKeys},
	api.ListSchemas:       {anyKey, Access.showSchemas},
	api.ListAuditEvents:   {rule: Access.ReadsAll},
	api.ListControlVoters: {rule: Access.Admin},
	api.ListCompatibility: {rule: Access.ReadsAll},
	api.ListStatus:        {rule: Access.ReadsAll},
}

// listing has no show if the gateway answers it.
type listing struct {
	rule Rule
	show func(Access, api.Show) api.Result
}

// operation is who may send a command, and what it then does.
type operation struct {
	tag    string
	permit func(Access, api.Command) error
	// At most one of these is set.
	apply  func(*State, Proposal) (Effect, error)
	answer func(Access, api.Command) (api.Result, error)
}

// gatewayCommand is a command that the gateway answers, from more than the catalog.
func gatewayCommand[C api.Command](permit func(Access, C) error) operation {
	return operation{tag: (*new(C)).Tag(), permit: func(a Access, c api.Command) error { return permit(a, c.(C)) }}
}

// change is a command that goes through control's log.
func change[C api.Command](permit func(Access, C) error, apply func(*State, Proposal, C) (Effect, error)) operation {
	o := gatewayCommand(permit)
	o.apply = func(s *State, p Proposal) (Effect, error) { return apply(s, p, p.Command.Command.(C)) }
	return o
}

// query is a command that any current copy of the catalog can answer.
func query[C api.Command](permit func(Access, C) error, answer func(Access, C) (api.Result, error)) operation {
	o := gatewayCommand(permit)
	o.answer = func(a Access, c api.Command) (api.Result, error) { return answer(a, c.(C)) }
	return o
}

func adminOnly[C api.Command](a Access, _ C) error { return a.Admin() }

func byTag(groups ...[]operation) map[string]operation {
	tagged := map[string]operation{}
	for _, o := range slices.Concat(groups...) {
		tagged[o.tag] = o
	}
	return tagged
}

// IsChange reports whether a command goes through control's log.
func IsChange(command api.Command) bool { return operations[command.Tag()].apply != nil }

// Permit refuses a command that the caller may not send.
func (a Access) Permit(command api.Command) error {
	o, ok := operations[command.Tag()]
	if !ok {
		return api.Errorf(api.NotSupported, "the command %s is not supported", command.Tag())
	}
	return o.permit(a, command)
}

// Precheck is Permit for a statement whose turn has not come. It passes over a
// resource that an earlier statement may create, or an earlier attempt has dropped.
func (a Access) Precheck(command api.Command) error {
	a.prechecking = true
	return a.Permit(command)
}

// Check refuses a command that is not permitted, or else not valid.
func (a Access) Check(command api.Command) error {
	if err := a.Permit(command); err != nil {
		return err
	}
	return command.Validate()
}

// Query answers a command that has passed Check and only reads the catalog.
func (a Access) Query(command api.Command) (api.Result, error) {
	answer := operations[command.Tag()].answer
	if answer == nil {
		return api.Result{}, api.Errorf(api.NotSupported, "the command %s is not a query", command.Tag())
	}
	return answer(a, command)
}
