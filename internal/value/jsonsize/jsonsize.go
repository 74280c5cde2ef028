// Package jsonsize says what a JSON text will take once it is decoded, without building any of it.
//
// The package touches no clock, disk or socket.
package jsonsize

import (
	"bytes"

	"github.com/segmentio/encoding/json"
)

const (
	// ValueBytes is what a decoded value or name takes besides its text.
	ValueBytes = 64
	// ObjectBytes is what an object takes on top of that.
	ObjectBytes = 384

	// Up to roughBytes are not worth telling the marks inside strings from the others.
	roughBytes = 256 << 10
	// A text that is nested past maxValidDepth is not valid, and so is never decoded.
	maxValidDepth = 10_000
)

// Counts describe a text.
type Counts struct {
	// Items is at least the number of elements and members, and Names that of members alone.
	Items, Names, Objects int
	// Widest is the most items in one array or object, and Depth the most of those that lie in each other.
	Widest, Depth int
}

// Rough is quick, and never too low: it also counts the marks inside strings. It leaves out Widest and Depth.
func Rough(text []byte) Counts {
	count := func(mark byte) int { return bytes.Count(text, []byte{mark}) }
	objects := count('{')
	return Counts{Items: count(',') + count('[') + objects, Names: count(':'), Objects: objects}
}

// Exact counts a text until it stops being JSON or its Depth passes maxDepth, and gives back the rest.
func Exact(text []byte, maxDepth int) (c Counts, rest []byte) {
	rest = bytes.TrimPrefix(text, []byte("\uFEFF"))
	for tokens := json.NewTokenizer(rest); c.Depth <= maxDepth && tokens.Next(); {
		rest = text[len(text)-tokens.Remaining():]
		c.Widest = max(c.Widest, tokens.Index+1)
		switch tokens.Delim {
		case '{':
			c.Objects++
			fallthrough
		case '[':
			c.Depth = max(c.Depth, tokens.Depth+1)
			c.Items++
		case ',':
			c.Items++
		case ':':
			c.Names++
		}
	}
	return c, rest
}

func (c Counts) builtBytes() int { return ValueBytes*(1+c.Items+c.Names) + ObjectBytes*c.Objects }

// DecodedBytes is the most that a text takes as a tree of values. It need not be valid.
func DecodedBytes(text []byte) int {
	counts := Rough(text)
	if counts.builtBytes() > roughBytes {
		counts, _ = Exact(text, maxValidDepth)
	}
	return len(text) + counts.builtBytes()
}
