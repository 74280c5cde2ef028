package extract

import (
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// descend follows a path such as customer.city, lines[0].sku, "unit price" or tax["no.1"], which may begin with "$.".
// A member whose own name has brackets or quotes, as a spreadsheet's column may, is found too.
func descend(document gjson.Result, path string) gjson.Result {
	path = strings.TrimPrefix(path, "$.")
	at := document
	for name := range strings.SplitSeq(path, ".") {
		at = member(at, name)
	}
	if at.Exists() || !strings.ContainsAny(path, `["`) {
		return at
	}
	at = document
	for _, s := range steps(path) {
		at = s.from(at)
	}
	return at
}

// step is a member's name or a list's position.
type step struct {
	name     string
	position int
	kind     stepKind
}

type stepKind int

const (
	toMember stepKind = iota
	toElement
	// toNothing has brackets around what is neither a position nor a quoted name.
	toNothing
)

// steps cuts up a path that is rid of its "$.".
func steps(path string) (all []step) {
	if strings.HasPrefix(path, "$[") {
		path = path[1:]
	}
	for path != "" {
		first, rest := cutStep(path)
		all, path = append(all, first), strings.TrimPrefix(rest, ".")
	}
	return all
}

func cutStep(path string) (first step, rest string) {
	inner, bracketed := strings.CutPrefix(path, "[")
	if quoted, err := strconv.QuotedPrefix(inner); err == nil && quoted[0] == '"' {
		name, _ := strconv.Unquote(quoted) // QuotedPrefix has checked it
		return step{name: name}, strings.TrimPrefix(inner[len(quoted):], "]")
	}
	if bracketed {
		digits, rest, _ := strings.Cut(inner, "]")
		position, err := strconv.ParseUint(digits, 10, 31)
		if err != nil {
			return step{kind: toNothing}, ""
		}
		return step{kind: toElement, position: int(position)}, rest
	}
	end := strings.IndexAny(path+".", ".[")
	return step{name: path[:end]}, path[end:]
}

func (s step) from(at gjson.Result) gjson.Result {
	switch {
	case s.kind == toMember:
		return member(at, s.name)
	case s.kind == toElement && at.IsArray():
		return at.Get(strconv.Itoa(s.position))
	}
	return gjson.Result{}
}

// member takes the last of that name, as JSON decoders do.
func member(object gjson.Result, name string) (found gjson.Result) {
	if object.IsObject() {
		object.ForEach(func(key, value gjson.Result) bool {
			if key.Str == name {
				found = value
			}
			return true
		})
	}
	return found
}

// At is Record.JSON for a payload that is known to be JSON.
func At(payload []byte, path string) gjson.Result { return descend(gjson.ParseBytes(payload), path) }
