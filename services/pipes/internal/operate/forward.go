package operate

import (
	"github.com/whitewater-go/whitewater/internal/value/expr"
	"github.com/whitewater-go/whitewater/services/pipes/internal/journal"
)

// Forward copies records to the output Feed, as many as the Step has room for.
func Forward(s *Step, rules expr.Rules, inputs []Input) {
	scope, used := new(expr.Scope), 0
	for _, in := range inputs {
		if *scope = in.scope(); s.full() || s.keeps(rules, in, scope) && !s.forward(rules, in, scope) {
			break
		}
		used++
	}
	s.consume(inputs[:used])
}

// forward applies SELECT, and writes the record with the event time that it had.
func (s *Step) forward(rules expr.Rules, in Input, scope *expr.Scope) (room bool) {
	payload, err := rules.Payload(scope)
	if err != nil {
		s.skip(&s.counts().Unreadable, in, err)
		return true
	}
	content := scope.Content
	content.Payload, content.EventTime = payload, &scope.Event
	return s.write(journal.Output, in, content)
}
