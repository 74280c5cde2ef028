package wcl

import (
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
	nodeStatements,
	writerStatements,
	readerStatements,
	subscriptionStatements,
	storeStatements,
	indexStatements,
	pipeStatements,
	schemaStatements,
	accessStatements,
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

func (p *parser) statement() api.Command {
	p.syntax = ""
	for depth, fitting := 0, statements; ; depth++ {
		var longer []string
		for _, s := range fitting {
			if len(s.lead) > depth {
				longer = append(longer, s.lead[depth])
			}
		}
		keyword := p.option(longer...)
		fitting = slices.DeleteFunc(slices.Clone(fitting), func(s statement) bool {
			return s.keywordAt(depth) != keyword
		})
		switch {
		case len(fitting) == 0:
			p.fail()
			return nil
		case keyword == "":
			p.syntax = fitting[0].syntax
			return fitting[0].parse(p)
		}
	}
}

func (s statement) keywordAt(depth int) string {
	if depth < len(s.lead) {
		return s.lead[depth]
	}
	return ""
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
