package api

import (
	"encoding/json"

	"github.com/google/uuid"
)

// MaxStatements bounds one request, which keeps a retry of it within the
// outcomes that control remembers.
const MaxStatements = 10_000

// Script asks the Admin API to run WCL statements, one by one.
type Script struct {
	// RequestID makes a retry safe: statements that already ran give their first
	// results. The server makes one up if it is zero.
	RequestID uuid.UUID `json:"request_id,omitzero"`
	Script    string    `json:"script"`
}

// Commands asks the Admin API to run typed commands, one by one.
type Commands struct {
	RequestID uuid.UUID `json:"request_id,omitzero"`
	Commands  []Tagged  `json:"commands"`
}

// ControlPlane is the authority behind every Execution.
const ControlPlane = "control_plane"

// Execution answers a Script or Commands.
type Execution struct {
	RequestID uuid.UUID `json:"request_id"`
	// Revision is the catalog's change counter as of the last statement.
	Revision  uint64   `json:"revision"`
	Authority string   `json:"authority"`
	Warning   string   `json:"warning"`
	Results   []Result `json:"results"`
}

// Result is the answer to one statement. Each Command says what Data holds.
type Result struct {
	Statement string          `json:"statement"`
	Message   string          `json:"message"`
	Data      json.RawMessage `json:"data"`
	// Next is set when a SHOW stopped at its limit. Pass it as After to go on.
	Next string `json:"next,omitempty"`
	// Unheard names the gateways that have not confirmed a statement which takes rights away. See UnheardAdvice.
	Unheard []string `json:"unheard_gateways,omitempty"`
}

// UnheardAdvice tells an operator what to make of a Result's Unheard.
const UnheardAdvice = "One that reaches a storage or index node in touch with control hears within seconds. " +
	"Any other that is still running goes by the old rights, so stop it"
