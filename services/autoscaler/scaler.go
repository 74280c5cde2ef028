package autoscaler

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/catalog"
	"github.com/whitewater-go/whitewater/internal/catalog/scaling"
	"github.com/whitewater-go/whitewater/internal/process"
	"github.com/whitewater-go/whitewater/internal/rpc"
	"github.com/whitewater-go/whitewater/internal/rpc/controlrpc"
	"github.com/whitewater-go/whitewater/internal/transport/bus"
	"github.com/whitewater-go/whitewater/pkg/api"
	"github.com/whitewater-go/whitewater/services/autoscaler/internal/plan"
	"github.com/whitewater-go/whitewater/services/autoscaler/internal/platform"
)

// maxFailures in a row end a run that someone is waiting for.
const maxFailures = 10

// scaler samples one service, and carries out what plan decides.
type scaler struct {
	Config
	service  controlrpc.Service
	rules    plan.Rules
	driver   platform.Driver
	bus      rpc.Bus
	announce func()
	gauges   *gauges

	before controlrpc.Inventory
	// dryRunProgress stands in for control's Progress in a dry run.
	dryRunProgress scaling.Progress
	lastLogged     plan.Decision
}

func (s *scaler) run(ctx context.Context) error {
	failures := 0
	for {
		settled, err := s.sample(ctx)
		switch {
		case err == nil && settled && s.UntilSettled:
			return nil
		case err == nil:
			failures = 0
		case ctx.Err() == nil:
			s.gauges.failed()
			failures++
			if failures == maxFailures && s.UntilSettled {
				return fmt.Errorf("scaling %s: %w", s.service, err)
			}
			s.Log.Warn("will try again at the next sample", "error", err)
		}
		if process.Sleep(ctx, s.Interval) {
			continue
		}
		if s.UntilSettled {
			return fmt.Errorf("stopped before %s had settled; the next autoscaler goes on from here", s.service)
		}
		return nil
	}
}

func (s *scaler) sample(ctx context.Context) (settled bool, err error) {
	fleet, err := s.driver.Fleet(ctx, string(s.service))
	if err != nil {
		return false, fmt.Errorf("asking the platform: %w", err)
	}
	inventory, err := bus.AskControl(ctx, s.bus, controlrpc.GetInventory, rpc.Nothing{})
	if err != nil {
		return false, err
	}
	s.announce()
	load, measured := plan.Measure(s.service, s.Limits[string(s.service)].Capacity, s.before, inventory)
	s.before = inventory
	ofAnotherService := func(i controlrpc.Instance) bool { return i.Service != s.service }
	view := plan.View{
		Pressure: load.Pressure(), Measured: measured, Size: fleet.Size, Last: fleet.Last,
		Degraded:  inventory.Degraded,
		Instances: slices.DeleteFunc(slices.Clone(inventory.Instances), ofAnotherService),
	}
	was := inventory.Progress[string(s.service)]
	if s.DryRun {
		was = s.dryRunProgress
	}
	now, decision := plan.Next(s.rules, was, view)
	s.logDecision(ctx, decision, fleet, load)
	s.gauges.decided(view, decision.Action)
	if s.DryRun {
		s.dryRunProgress = now
		if decision.Action != plan.Hold {
			s.dryRunProgress = scaling.Progress{Counters: scaling.Counters{Cooldown: s.rules.CooldownSamples}}
		}
		return false, nil
	}
	if now != was {
		update := controlrpc.ProgressUpdate{Service: s.service, Was: was, Now: now}
		if _, err := bus.AskControl(ctx, s.bus, controlrpc.SaveProgress, update); err != nil {
			return false, err
		}
	}
	if decision.Action == plan.Retire && view.Drained(now.Change) {
		// A volume that stays costs only money, so it does not hold the change up.
		if err := s.driver.Discard(ctx, string(s.service), now.Change.Host); err != nil {
			s.Log.Warn("the drained volume stays; you may delete it", "host", now.Change.Host, "error", err)
		}
	}
	if err := s.act(ctx, decision.Action, now.Change, fleet, view); err != nil {
		return false, fmt.Errorf("trying to %s: %w", decision.Action, err)
	}
	return s.rules.Settled(now, view), nil
}

// logDecision logs every decision, but one that only repeats the last is for debugging.
func (s *scaler) logDecision(ctx context.Context, d plan.Decision, fleet platform.Fleet, load plan.Load) {
	level := slog.LevelInfo
	if d == s.lastLogged && d.Action == plan.Hold {
		level = slog.LevelDebug
	}
	message := string(d.Action)
	s.lastLogged = d
	if s.DryRun {
		message = "would " + message
	}
	pressure := fmt.Sprintf("%.2f (cpu %.2f, work %.2f, fill %.2f)", load.Pressure(), load.CPU, load.Work, load.Fill)
	s.Log.Log(ctx, level, message, "reason", d.Reason, "instances", fleet.Size, "pressure", pressure)
}

func (s *scaler) act(
	ctx context.Context, action plan.Action, change scaling.Change, fleet platform.Fleet, view plan.View,
) error {
	var command api.Command
	var report catalog.IndexReport
	name := change.Node
	switch action {
	case plan.Hold:
		return nil
	case plan.Add, plan.Remove:
		return s.driver.Resize(ctx, string(s.service), fleet, change.To)
	case plan.Drain:
		command = api.DrainStorageNode{Node: name}
		report.Drain = &catalog.IndexDrain{Name: name, Draining: true}
	case plan.Undrain:
		command = api.UndrainStorageNode{Node: name}
		report.Drain = &catalog.IndexDrain{Name: name}
	case plan.Retire:
		command = api.RetireStorageNode{Node: name}
		report.Lost = name
	case plan.Readmit:
		at := slices.IndexFunc(view.Instances, func(i controlrpc.Instance) bool { return i.Node == name })
		command = api.RegisterStorageNode{Node: name, Endpoint: view.Instances[at].URL}
	}
	if s.service == controlrpc.Index {
		_, err := bus.AskControl(ctx, s.bus, controlrpc.ReportIndex, report)
		return err
	}
	statement := controlrpc.Statement{RequestID: uuid.New(), Command: api.Tagged{Command: command}}
	_, err := bus.AskControl(ctx, s.bus, controlrpc.Execute, statement)
	if errors.Is(err, api.NotFound) {
		return nil // an operator was quicker, as the next inventory will show
	}
	return err
}
