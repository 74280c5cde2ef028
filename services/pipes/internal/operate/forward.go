package operate

import (
	"github.com/whitewater-go/whitewater/internal/value/expr"
	"github.com/whitewater-go/whitewater/services/pipes/internal/journal"
)

// Forward copies records to the output Feed, as many as the Step has room for.
func Forward(s *Step, rules expr.Rules, inputs []Input) {
	scope := new(expr.Scope) // one allocation for all records
	used := 0
	for _, in := range inputs {
		if s.full() {
			break
		}
		*scope = in.scope()
		if s.keeps(rules, in, scope) {
			if room := s.forward(rules, in, scope); !room {
				break
			}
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
	content.Payload = payload
	content.EventTime = &scope.Event
	return s.write(journal.Output, in, content)
}
