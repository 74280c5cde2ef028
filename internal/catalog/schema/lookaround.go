package schema

import (
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"
)

// maxLookarounds bounds those of one pattern. Each takes a bit of memory for every byte of a text.
const maxLookarounds = 16

// lookaroundNames are the names of the capturing groups that stand for lookarounds, by what opens those.
var lookaroundNames = map[string]string{"?=": "ahead", "?!": "not_ahead", "?<=": "behind", "?<!": "not_behind"}

// lookingPattern matches a pattern with lookarounds, which Go's regexp lacks, and as that does in time that grows
// only with the text. One pass over the text finds all places where a lookaround holds, and later passes consult that.
type lookingPattern struct {
	// passes has each lookaround before any that contains it, and the whole pattern last.
	passes []pass
}

type pass struct {
	// group is the number of the lookaround's group, and 0 for the whole pattern.
	group int
	// program is reversed in a backward pass, so it ends where the lookahead begins.
	program           *syntax.Prog
	backward, negated bool
}

// newLookingPattern takes the tree apart.
func newLookingPattern(tree *syntax.Regexp) *lookingPattern {
	p := &lookingPattern{}
	p.detach(&syntax.Regexp{Op: syntax.OpCapture, Sub: []*syntax.Regexp{tree}})
	return p
}

// detach makes a pass of each capturing group, and leaves the group empty.
func (p *lookingPattern) detach(re *syntax.Regexp) {
	for _, sub := range re.Sub {
		p.detach(sub)
	}
	if re.Op != syntax.OpCapture {
		return
	}
	backward := strings.HasSuffix(re.Name, "ahead")
	if backward {
		reverse(re.Sub[0])
	}
	program, _ := syntax.Compile(re.Sub[0].Simplify()) // it never fails
	p.passes = append(p.passes, pass{re.Cap, program, backward, strings.HasPrefix(re.Name, "not_")})
	re.Sub = []*syntax.Regexp{{Op: syntax.OpEmptyMatch}}
}

func reverse(re *syntax.Regexp) {
	if re.Op == syntax.OpLiteral {
		slices.Reverse(re.Rune)
	}
	slices.Reverse(re.Sub)
	for _, sub := range re.Sub {
		reverse(sub)
	}
}

// MatchString reports whether the pattern matches anywhere in the text.
func (p *lookingPattern) MatchString(text string) bool {
	var holds [maxLookarounds + 1]offsets
	for _, pass := range p.passes {
		pass.run(text, holds[:])
	}
	return slices.Max(holds[0]) != 0
}

// run notes, under its group's number, the offsets at which it holds. It follows all ways through the
// program at once, and starts another at every offset.
func (p pass) run(text string, holds []offsets) {
	var threads, next []uint32
	visitedIn := make([]int, len(p.program.Inst))
	holds[p.group] = make(offsets, len(text)/64+1)
	at := 0
	if p.backward {
		at = len(text)
	}
	for round := 1; ; round++ {
		context, r, step := p.around(text, at)
		matched := false
		for threads = append(threads, uint32(p.program.Start)); len(threads) > 0; {
			pc := threads[len(threads)-1]
			threads = threads[:len(threads)-1]
			if visitedIn[pc] == round {
				continue
			}
			visitedIn[pc] = round
			goesOn := false
			inst := &p.program.Inst[pc]
			switch inst.Op {
			case syntax.InstFail:
			case syntax.InstMatch:
				matched = true
			case syntax.InstNop:
				goesOn = true
			case syntax.InstAlt, syntax.InstAltMatch:
				threads = append(threads, inst.Out, inst.Arg)
			case syntax.InstCapture:
				goesOn = holds[inst.Arg/2].has(at)
			case syntax.InstEmptyWidth:
				goesOn = syntax.EmptyOp(inst.Arg)&^context == 0
			default:
				if inst.MatchRune(r) {
					next = append(next, inst.Out)
				}
			}
			if goesOn {
				threads = append(threads, inst.Out)
			}
		}
		if matched != p.negated {
			holds[p.group].add(at)
		}
		if step == 0 {
			return
		}
		at += step
		threads, next = next, threads
	}
}

// around gives the anchors that hold at an offset, and the pass's next character, with the step over it.
func (p pass) around(text string, at int) (context syntax.EmptyOp, r rune, step int) {
	before, beforeSize := utf8.DecodeLastRuneInString(text[:at])
	after, afterSize := utf8.DecodeRuneInString(text[at:])
	if beforeSize == 0 {
		before = -1
	}
	if afterSize == 0 {
		after = -1
	}
	context = syntax.EmptyOpContext(before, after)
	if p.backward {
		return context, before, -beforeSize
	}
	return context, after, afterSize
}

// offsets is a set of offsets in a text.
type offsets []uint64

func (o offsets) add(at int) { o[at/64] |= 1 << (at % 64) }

func (o offsets) has(at int) bool { return o[at/64]&(1<<(at%64)) != 0 }
