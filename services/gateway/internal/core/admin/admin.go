// Package admin runs the statements of the Admin API: changes through the control
// leader, and queries on a mirror that it has just confirmed.
package admin

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/memory"
	"github.com/whitewater-go/whitewater/internal/quota"
	"github.com/whitewater-go/whitewater/internal/remote/catalogcache"
	"github.com/whitewater-go/whitewater/internal/retry"
	"github.com/whitewater-go/whitewater/internal/rpc/controlrpc"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/auth"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/observe"
	"github.com/whitewater-go/whitewater/services/gateway/internal/core/query"
)

const (
	// maxCommandBytes bounds one command, since it becomes an entry in control's log.
	maxCommandBytes = 256 << 10
	// maxAnswerBytes bounds the results of a request of several statements.
	maxAnswerBytes = 64 << 20
	// resultCopies are held of a query's result: as it came, and in the answer as that is encoded and sent.
	resultCopies = 3
)

// Service is safe for concurrent use.
type Service struct {
	Peers   Peers
	Catalog catalogcache.Source
	Observe observe.Service
	Consume Consumers
	Query   query.Service
	Quotas  *quota.Limiter
}

// Run checks the caller's right to every command, then executes them one by one,
// and stops at the first that fails. There is no transaction: those before it
// stay applied.
func (s Service) Run(
	ctx context.Context, who auth.Identity, requestID uuid.UUID, commands []api.Command,
) (api.Execution, error) {
	execution := api.Execution{RequestID: cmp.Or(requestID, uuid.New()), Authority: api.ControlPlane}
	statements, err := prepare(who, execution.RequestID, commands)
	if err != nil {
		return api.Execution{}, err
	}
	if err := checkMix(commands); err != nil {
		return api.Execution{}, err
	}
	if who.Limited() {
		if err := s.authorize(ctx, who, statements); err != nil {
			return api.Execution{}, err
		}
	}
	bytes := 0
	for i, statement := range statements {
		executed, err := s.run(ctx, statement)
		if err == nil && !changes(commands[i]) {
			err = memory.From(ctx).Take(ctx, resultCopies*len(executed.Result.Data))
		}
		if slices.ContainsFunc(commands[:i], changes) {
			err = retry.AfterChange(err) // only under the same id is it safe to send again
		}
		if err != nil {
			return api.Execution{}, inStatement(err, i, i, len(statements))
		}
		bytes += len(executed.Result.Data)
		if bytes > maxAnswerBytes && i > 0 {
			err := api.Errorf(api.TooLarge, "the results come to more than %d bytes", maxAnswerBytes).
				WithRemedy("send fewer statements at once, or add a LIMIT")
			return api.Execution{}, inStatement(err, i, i+1, len(statements))
		}
		execution.Revision = uint64(executed.Revision)
		execution.Results = append(execution.Results, executed.Result)
	}
	return execution, nil
}

// prepare gives each command what control needs in order to recognise a retry of it.
func prepare(who auth.Identity, requestID uuid.UUID, commands []api.Command) ([]controlrpc.Statement, error) {
	if len(commands) == 0 || len(commands) > api.MaxStatements {
		return nil, api.Errorf(api.InvalidRequest, "the request has %d statements", len(commands)).
			WithRemedy("send from 1 to %d, such as SHOW FEEDS", api.MaxStatements)
	}
	body := xxhash.New()
	statements := make([]controlrpc.Statement, len(commands))
	for i, command := range commands {
		tagged := api.Tagged{Command: command}
		encoded, _ := json.Marshal(tagged) // plain data always encodes
		if len(encoded) > maxCommandBytes {
			return nil, api.Errorf(api.InvalidRequest, "statement %d is %d bytes long", i+1, len(encoded)).
				WithRemedy("keep each under %d", maxCommandBytes)
		}
		_, _ = body.Write(encoded)
		statements[i] = controlrpc.Statement{RequestID: requestID, Position: i, Command: tagged, Caller: who.Caller()}
	}
	for i := range statements {
		statements[i].Body = body.Sum64()
	}
	return statements, nil
}

// authorize refuses a whole request if any statement is sure to be denied. Each
// is checked again in its turn.
func (s Service) authorize(ctx context.Context, who auth.Identity, statements []controlrpc.Statement) error {
	denied, err := catalogcache.Resolve(ctx, s.Catalog, func(state catalog.State) (controlrpc.Statement, error) {
		for _, statement := range statements {
			precheck := func(a catalog.Access) error { return a.Precheck(statement.Command.Command) }
			if err := who.Check(state, precheck); err != nil {
				return statement, err
			}
		}
		return controlrpc.Statement{}, nil
	})
	if err == nil {
		return nil
	}
	if errors.Is(err, api.Unauthorized) && catalog.IsChange(denied.Command.Command) {
		denied.Denied = api.AsError(err)
		_, _ = s.Peers.Execute(ctx, denied) // the refusal stands even if it cannot be audited
	} else if errors.Is(err, api.Unauthorized) && changesOutsideLog(denied.Command.Command) {
		err = s.AuditRefusal(ctx, attemptOf(denied), err)
	}
	return inStatement(err, denied.Position, 0, len(statements))
}

func (s Service) run(ctx context.Context, statement controlrpc.Statement) (controlrpc.Executed, error) {
	command := statement.Command.Command
	byControl := catalog.IsChange(command)
	switch c := command.(type) {
	case api.Show:
		if c.Kind == api.ListStatus {
			return s.showStatus(ctx, statement)
		}
	case api.RecoverFeed, api.RecoverRiverbed:
		byControl = false // control hears of these only if there is something to recover
	case api.SplitFeed:
		return s.reshape(ctx, statement, false)
	case api.MergeFeed:
		return s.reshape(ctx, statement, true)
	}
	if byControl {
		if err := s.checkChange(ctx, statement); err != nil {
			return controlrpc.Executed{}, s.AuditRefusal(ctx, attemptOf(statement), err)
		}
		return s.execute(ctx, statement)
	}
	state, err := s.Catalog.Fresh(ctx)
	if err != nil {
		return controlrpc.Executed{}, err
	}
	lost := s.claimMoved(ctx, state, statement)
	if changesOutsideLog(command) {
		state = s.Catalog.State() // with the claim
	}
	access, err := check(state, statement)
	err = cmp.Or(err, lost)
	answer := func() (api.Result, error) { return s.answer(ctx, access, statement) }
	var result api.Result
	switch audited := changesOutsideLog(command); {
	case audited && err != nil:
		err = s.AuditRefusal(ctx, attemptOf(statement), err)
	case audited:
		result, err = Audited(ctx, s, attemptOf(statement), answer)
	case err == nil:
		result, err = answer()
	}
	return controlrpc.Executed{Revision: state.Revision, Result: result}, err
}

// check refuses a statement that its caller may not send, or that is not valid.
func check(state catalog.State, statement controlrpc.Statement) (catalog.Access, error) {
	access, err := state.Access(statement.Caller, time.Now().UnixNano())
	if err != nil {
		return access, err
	}
	return access, access.Check(statement.Command.Command)
}

// passes reports whether check has no objection.
func passes(state catalog.State, statement controlrpc.Statement) bool {
	_, err := check(state, statement)
	return err == nil
}

// inStatement says which statement failed, and how many were applied.
func inStatement(err error, index, applied, count int) error {
	if count == 1 {
		return err
	}
	before := fmt.Sprintf("statements 1 to %d were applied", applied)
	switch applied {
	case 0:
		before = "none was applied"
	case 1:
		before = "statement 1 was applied"
	}
	return api.AsError(err).WithContext("statement %d of %d failed (%s)", index+1, count, before)
}
