package storedtest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"reflect"
	"slices"
	"strings"
	"time"
)

// Fill returns value with every zero field set, at any depth. An empty slice or map gets one element. Each value
// depends only on the JSON names that lead to it, so adding or renaming a Go field changes no other.
//
// What is already set stays. So set by hand any interface, and any type that accepts only certain values. A type
// that contains itself is filled two levels deep. What value points to is filled in place.
func Fill[T any](value T) T {
	fill(reflect.ValueOf(&value).Elem(), "", nil)
	return value
}

// fill sets v, which lies at path inside the structs that are listed in enclosing.
func fill(v reflect.Value, path string, enclosing []reflect.Type) {
	isBytes := v.Kind() == reflect.Slice && v.Type().Elem().Kind() == reflect.Uint8
	if isBytes && v.Len() > 0 {
		return
	}
	if v.IsZero() && fillScalar(v, path) {
		return
	}
	switch v.Kind() {
	case reflect.Struct:
		for _, field := range storedFields(v.Type()) {
			fill(v.FieldByIndex(field.Index), path+pathStep(field), append(slices.Clip(enclosing), v.Type()))
		}
	case reflect.Pointer:
		if v.IsNil() && !nestsTooDeep(v.Type(), enclosing) {
			v.Set(reflect.New(v.Type().Elem()))
		}
		if !v.IsNil() {
			fill(v.Elem(), path, enclosing)
		}
	case reflect.Slice, reflect.Array:
		if v.Kind() == reflect.Slice && v.Len() == 0 && !nestsTooDeep(v.Type(), enclosing) {
			v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		}
		for i := range v.Len() {
			fill(v.Index(i), fmt.Sprintf("%s[%d]", path, i), enclosing)
		}
	case reflect.Map:
		if v.Len() == 0 && !nestsTooDeep(v.Type(), enclosing) {
			fillMap(v, path, enclosing)
		}
	default:
	}
}

func fillMap(v reflect.Value, path string, enclosing []reflect.Type) {
	key := reflect.New(v.Type().Key()).Elem()
	fill(key, path+".key", enclosing)
	element := reflect.New(v.Type().Elem()).Elem()
	fill(element, path+".value", enclosing)
	v.Set(reflect.MakeMap(v.Type()))
	v.SetMapIndex(key, element)
}

// fillScalar sets v if it has no parts to fill one by one, and reports whether it did.
func fillScalar(v reflect.Value, path string) bool {
	// The number fits every integer type, and is never zero.
	number := int64(crc32.ChecksumIEEE([]byte(path))%127) + 1
	text := cmp.Or(strings.TrimPrefix(path, "."), "text")
	switch {
	case v.Type() == reflect.TypeFor[time.Time]():
		v.Set(reflect.ValueOf(time.Unix(1_700_000_000+number, 0).UTC()))
	case v.Type() == reflect.TypeFor[json.RawMessage]():
		v.SetBytes(fmt.Appendf(nil, `{"raw":%d}`, number))
	case v.Kind() == reflect.Slice && v.Type().Elem().Kind() == reflect.Uint8:
		v.SetBytes([]byte(text))
	case v.Kind() == reflect.String:
		v.SetString(text)
	case v.Kind() == reflect.Bool:
		v.SetBool(true)
	case v.CanInt():
		v.SetInt(number)
	case v.CanUint():
		v.SetUint(uint64(number))
	case v.CanFloat():
		v.SetFloat(float64(number) + 0.5)
	default:
		return false
	}
	return true
}

// pathStep is what a field adds to the path. An embedded struct adds nothing, as in JSON.
func pathStep(field reflect.StructField) string {
	name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
	if name == "" && field.Anonymous && field.Type.Kind() == reflect.Struct {
		return ""
	}
	return "." + cmp.Or(name, field.Name)
}

// nestsTooDeep reports whether a pointer, slice or map leads to a struct that already encloses it twice.
func nestsTooDeep(container reflect.Type, enclosing []reflect.Type) bool {
	element := container.Elem()
	for slices.Contains([]reflect.Kind{reflect.Pointer, reflect.Slice, reflect.Map}, element.Kind()) {
		element = element.Elem()
	}
	first := slices.Index(enclosing, element)
	return first >= 0 && slices.Contains(enclosing[first+1:], element)
}
