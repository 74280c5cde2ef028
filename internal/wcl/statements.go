package wcl

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/whitewater-go/whitewater/pkg/api"
)

// statements is the whole language.
var statements = slices.Concat(
	domainStatements(domain, func(c api.CreateDomain) api.Command { return c }),
	domainStatements(space, func(c api.CreateDomain) api.Command { return api.CreateSpace(c) }),
	feedStatements,
	rangeStatements,
	quotaStatements,
	nodeStatements,
	writerStatements,
	readerStatements,
	subscriptionStatements,
	storeStatements,
	indexStatements,
	queryStatements,
	pipeStatements,
	schemaStatements,
	accessStatements,
	ownerStatements,
	clusterStatements,
)

// unsupported are the protocol's keywords that begin or select a statement which
// this server may lack. Meeting one is not the user's typing mistake.
var unsupported = strings.Fields(`
	DISTRIBUTARIES DISTRIBUTARY DRAIN ERASE HISTORY LEGAL LINK LINKS MOVE
	REGISTER REPORT RETIRE RIVERBED SET
	STORAGE TRANSFER UNDRAIN`)

// statement is one rule of the grammar.
type statement struct {
	// lead is the keywords that select it. Where several fit, the longest wins.
	lead []string
	// syntax is how it is shown to people, with its keywords in capitals.
	syntax string
	// parse reads what follows the lead.
	parse func(*parser) api.Command
}

func rule(lead, rest string, parse func(*parser) api.Command) statement {
	return statement{strings.Fields(lead), strings.TrimSpace(lead + " " + rest), parse}
}

// branch is the statements whose leads begin with the same keywords.
type branch struct {
	// keywords may come next, and each has a branch in next.
	keywords []string
	next     map[string]*branch
	// complete is the statement whose lead ends here, if there is one.
	complete *statement
}

var grammar = branchOf(statements)

func branchOf(statements []statement) *branch {
	root := &branch{next: map[string]*branch{}}
	for _, s := range statements {
		at := root
		for _, keyword := range s.lead {
			if at.next[keyword] == nil {
				at.keywords = append(at.keywords, keyword)
				at.next[keyword] = &branch{next: map[string]*branch{}}
			}
			at = at.next[keyword]
		}
		at.complete = cmp.Or(at.complete, &s)
	}
	return root
}

func (p *parser) statement() api.Command {
	p.syntax = ""
	at := grammar
	for keyword := p.option(at.keywords...); keyword != ""; keyword = p.option(at.keywords...) {
		at = at.next[keyword]
	}
	if at.complete == nil {
		p.fail()
		return nil
	}
	p.syntax = at.complete.syntax
	return at.complete.parse(p)
}

// Syntax lists the form of every statement, for help texts.
func Syntax() (forms []string) {
	for _, s := range statements {
		forms = append(forms, s.syntax)
	}
	return forms
}

// Keywords lists every keyword, in capitals and in order.
func Keywords() []string {
	keywords := regexp.MustCompile(`\b[A-Z][A-Z0-9_]+\b`).FindAllString(strings.Join(Syntax(), " "), -1)
	slices.Sort(keywords)
	return slices.Compact(keywords)
}
