package api

import (
	"cmp"
	"slices"
)

// DefinePipe is CREATE PIPE. It answers with a Pipe.
type DefinePipe struct {
	Name string `json:"name"`
	// Set one of Subscription, Feed and Store. With a Feed, the Pipe gets a Subscription of its own
	// name that begins at Start, and a window that names no store gets one likewise.
	Subscription string    `json:"subscription,omitempty"`
	Feed         string    `json:"feed,omitempty"`
	Store        string    `json:"source_store,omitempty"`
	Start        Start     `json:"start,omitzero"`
	Operation    Operation `json:"operation"`
	OutputFeed   string    `json:"output_feed,omitempty"`
	// OutputStore is the store that enrich reads, or that a window writes.
	OutputStore string `json:"output_store,omitempty"`
	// LookupStore is the store that a window reads, if it enriches too.
	LookupStore    string `json:"lookup_store,omitempty"`
	JoinFeed       string `json:"join_feed,omitempty"`
	QuarantineFeed string `json:"quarantine_feed,omitempty"`
	EmitFeed       string `json:"emit_feed,omitempty"`
	// RejectsFeed takes the place of the one that the Pipe would make for itself.
	RejectsFeed string `json:"rejects_feed,omitempty"`
	IfNotExists bool   `json:"if_not_exists,omitempty"`
	// OrReplace gives a Pipe of that name this definition. It keeps its position and its state.
	OrReplace bool `json:"or_replace,omitempty"`
}

// Tag implements Command.
func (DefinePipe) Tag() string { return "define_pipe" }

// Targets names the Feed, the store and the quarantine Feed that the operation has a use for.
func (c DefinePipe) Targets() (feed, store, quarantine string) {
	if c.Operation.Enriches() || c.Operation.Join != nil {
		quarantine = c.QuarantineFeed
	}
	switch c.Operation.Kind {
	case OperationEnrich:
		return c.OutputFeed, c.OutputStore, quarantine
	case OperationWindow:
		return c.EmitFeed, c.OutputStore, quarantine
	default:
		return c.OutputFeed, "", quarantine
	}
}

// Validate implements Command.
func (c DefinePipe) Validate() error {
	op := c.Operation.WithDefaults()
	if err := cmp.Or(CheckName(c.Name), op.check(), c.Start.Validate(), c.checkEnds(op), c.checkJoins()); err != nil {
		return err
	}
	if c.OrReplace && c.IfNotExists {
		return Disallow("the Pipe cannot be both replaced and left as it is").WithRemedy("choose one")
	}
	feed, store, quarantine := c.Targets()
	for _, name := range []string{
		c.Subscription, c.Feed, c.Store, c.JoinFeed, c.LookupStore, feed, store, quarantine, c.RejectsFeed,
	} {
		if name != "" && CheckName(name) != nil {
			return CheckName(name)
		}
	}
	if op.Compute != nil && c.Store != "" {
		return op.checkReversible()
	}
	if op.Kind == OperationWindow && feed != "" {
		return op.checkEmits()
	}
	return nil
}

// checkEnds refuses a Pipe that lacks something to read or write, or names too much.
func (c DefinePipe) checkEnds(op Operation) error {
	feed, store, quarantine := c.Targets()
	window := op.Kind == OperationWindow
	sources := slices.DeleteFunc([]string{c.Subscription, c.Feed, c.Store}, func(s string) bool { return s == "" })
	switch {
	case len(sources) != 1:
		return Disallow("a Pipe has one source").WithRemedy("name a subscription, a feed or a source_store")
	case !window && c.EmitFeed != "":
		return Disallow("only a window emits").WithRemedy("name an output_feed, and no emit_feed")
	case !window && feed == "":
		return Disallow("%s has nowhere to write", op.Kind).WithRemedy("add TO FEED, or an output_feed")
	case window && c.OutputFeed != "" && feed == "":
		return Disallow("a window writes to a StateStore, not to an output Feed").
			WithRemedy("use EMIT TO FEED, or an emit_feed, for its results")
	case store == "" && (op.Kind == OperationEnrich || window && op.Compute == nil && c.Subscription != ""):
		return Disallow("%s needs a StateStore", op.Kind).WithRemedy("name one, as output_store")
	case (window && op.Enriches()) != (c.LookupStore != ""):
		return Disallow("totals can follow a lookup only if they are named, and it has a lookup_store").
			WithRemedy("write ENRICH STATESTORE s BY field, and COMPUTE name = aggregate")
	case (op.OnMissing() == MissQuarantine) != (quarantine != ""):
		return Disallow("a quarantine Feed goes with the quarantine policy").WithRemedy("give both or neither")
	case quarantine != "" && quarantine == feed:
		return Disallow("the quarantine Feed is the output Feed").WithRemedy("name another, or forward the misses")
	case c.RejectsFeed != "" && (c.RejectsFeed == feed || c.RejectsFeed == quarantine):
		return Disallow("the rejects Feed takes other records of the Pipe too").
			WithRemedy("give rejects a Feed of their own")
	}
	return nil
}
