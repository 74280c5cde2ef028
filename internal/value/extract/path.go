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
	if strings.HasPrefix(path, "$[") {
		path = path[1:]
	}
	at = document
	for rest := path; rest != "" && at.Exists(); {
		at, rest = step(at, rest)
		rest = strings.TrimPrefix(rest, ".")
	}
	return at
}

// step takes the first name or position off a path.
func step(at gjson.Result, path string) (next gjson.Result, rest string) {
	inner, bracketed := strings.CutPrefix(path, "[")
	if quoted, err := strconv.QuotedPrefix(inner); err == nil && quoted[0] == '"' {
		name, _ := strconv.Unquote(quoted) // QuotedPrefix has checked it
		return member(at, name), strings.TrimPrefix(inner[len(quoted):], "]")
	}
	if bracketed {
		digits, rest, _ := strings.Cut(inner, "]")
		if _, err := strconv.ParseUint(digits, 10, 31); err != nil || !at.IsArray() {
			return gjson.Result{}, ""
		}
		return at.Get(digits), rest
	}
	end := strings.IndexAny(path+".", ".[")
	return member(at, path[:end]), path[end:]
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
