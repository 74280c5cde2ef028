package extract

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/whitewater-go/whitewater/internal/value/scalar"
	"github.com/whitewater-go/whitewater/pkg/api"
)

// maxPatchDepth bounds the nesting of a patch, since each level reads all those below it.
const maxPatchDepth = 32

// CheckPatch refuses what Patch cannot take.
func CheckPatch(patch []byte) error {
	switch object := parse(patch); {
	case !object.IsObject():
		return api.Errorf(api.InvalidRequest, "the patch is not a JSON object").
			WithRemedy(`give the members to change, and null for one to remove, as in {"city":"oslo","note":null}`)
	case nestsDeeper(object, maxPatchDepth):
		return api.Errorf(api.InvalidRequest, "the patch has objects more than %d deep", maxPatchDepth).
			WithRemedy("put the whole row")
	}
	return nil
}

func nestsDeeper(json gjson.Result, levels int) (deeper bool) {
	if json.IsObject() {
		deeper = levels == 0
		json.ForEach(func(_, value gjson.Result) bool {
			deeper = deeper || nestsDeeper(value, levels-1)
			return !deeper
		})
	}
	return deeper
}

// Patch applies a JSON merge patch (RFC 7396) that has passed CheckPatch. Members keep their order and their digits.
// Copies of a store must agree on the result's very bytes, whatever their release, so no library makes them.
func Patch(payload, patch []byte) ([]byte, error) {
	object := parse(payload)
	if !object.IsObject() {
		return nil, api.Errorf(api.SchemaViolation, "the row is not a JSON object").WithRemedy("put the whole row")
	}
	return []byte(merge(object, parse(patch))), nil
}

func merge(target, patch gjson.Result) string {
	if !patch.IsObject() {
		return patch.Raw
	}
	kept, old := members(target)
	changed, changes := members(patch)
	var text objectText
	for _, name := range slices.Concat(kept, changed) {
		before, isOld := old[name.Str]
		change, isChanged := changes[name.Str]
		switch {
		case isChanged && change.Type != gjson.Null:
			text = text.with(name.Raw, merge(before, change))
		case isOld && !isChanged:
			text = text.with(name.Raw, before.Raw)
		}
		delete(old, name.Str)
		delete(changes, name.Str)
	}
	return string(text.closed())
}

// members lists an object's names in order, and the last value of each.
func members(object gjson.Result) (names []gjson.Result, values map[string]gjson.Result) {
	values = map[string]gjson.Result{}
	if object.IsObject() {
		object.ForEach(func(name, value gjson.Result) bool {
			names = append(names, name)
			values[name.Str] = value
			return true
		})
	}
	return names, values
}

// CheckMemberPath refuses a path that Add cannot take.
func CheckMemberPath(path string) error {
	all := steps(strings.TrimPrefix(path, "$."))
	namesNothing := func(s step) bool { return s.kind != toElement && s.name == "" }
	wellFormed := !slices.ContainsFunc(all, namesNothing) && !strings.HasSuffix(path, ".")
	if !wellFormed || len(path) > api.MaxFieldBytes || len(all) > maxPatchDepth {
		return api.Errorf(api.InvalidRequest, "%.80q is not a field to add to", path).
			WithRemedy("give a path such as stock.oslo or lines[0].count, in up to %d bytes", api.MaxFieldBytes)
	}
	return nil
}

// Add adds to the number at a path that has passed CheckMemberPath or, without one, to the number that the payload is.
// A member that is missing or null counts as 0, and a number in a string stays in one.
func Add(payload []byte, path string, amount scalar.Number) (next []byte, sum scalar.Number, err error) {
	text, err := "", ErrNotJSON
	if document := parse(payload); document.Exists() {
		text, sum, err = addWithin(document, steps(strings.TrimPrefix(path, "$.")), amount)
	}
	if err != nil {
		return nil, scalar.Number{}, api.Errorf(api.SchemaViolation, "there is no adding to the row: %v", err).
			WithRemedy("name a field that holds a number, or put the whole row")
	}
	return []byte(text), sum, nil
}

// addWithin gives the JSON that takes the place of at.
func addWithin(at gjson.Result, path []step, amount scalar.Number) (text string, sum scalar.Number, err error) {
	if len(path) == 0 {
		return addTo(at, amount)
	}
	first := path[0]
	inner := first.from(at)
	switch {
	case first.kind == toElement && !inner.Exists():
		return "", sum, fmt.Errorf("there is no list with an element [%d]", first.position)
	case first.kind == toMember && at.Type != gjson.Null && !at.IsObject():
		return "", sum, fmt.Errorf("%.40s is not an object with the member %s", at.Raw, first.name)
	}
	text, sum, err = addWithin(inner, path[1:], amount)
	if first.kind == toElement {
		return withElement(at, first.position, text), sum, err
	}
	return withMember(at, first.name, text), sum, err
}

func addTo(at gjson.Result, amount scalar.Number) (text string, sum scalar.Number, err error) {
	if at.Type != gjson.Null {
		sum, err = scalar.NumberOf(api.TextValue(spelling(at)))
	}
	if err == nil {
		sum, err = sum.Add(amount)
	}
	switch {
	case err != nil:
		return "", sum, err
	case at.Type == gjson.String:
		return `"` + sum.String() + `"`, sum, nil
	}
	return sum.String(), sum, nil
}

func withElement(list gjson.Result, position int, value string) string {
	var elements []string
	for _, element := range list.ForEach {
		elements = append(elements, element.Raw)
	}
	elements[position] = value
	return "[" + strings.Join(elements, ",") + "]"
}

// withMember writes an object as merge does, with one member replaced or appended.
func withMember(object gjson.Result, name, value string) string {
	names, values := members(object)
	values[name] = gjson.Result{Raw: value}
	var text objectText
	for _, n := range append(names, gjson.Result{Raw: quote(name), Str: name}) {
		if v, unwritten := values[n.Str]; unwritten {
			text = text.with(n.Raw, v.Raw)
		}
		delete(values, n.Str)
	}
	return string(text.closed())
}

func quote(text string) string { return string(scalar.AppendJSON(nil, api.TextValue(text))) }

// KeyObject is the row that has nothing but the values of a primary key that Key has taken.
func (s *Schema) KeyObject(primary []json.RawMessage) []byte {
	var text objectText
	for i, name := range s.PrimaryKey {
		text = text.with(quote(name), s.read(s.Index(name), parse(primary[i]), true).json.Raw)
	}
	return text.closed()
}
