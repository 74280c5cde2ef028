package units

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

var sizePattern = regexp.MustCompile(`^(\d+\.?\d*|\.\d+) ?(?i:([kmgtpe])(i?))?([bB]?)$`)

// ParseSize reads a number of bytes above zero: 4096, 500MB, 1.5GiB. A kB is 1,000 bytes, and a KiB 1,024.
func ParseSize(text string) (uint64, error) {
	parts := sizePattern.FindStringSubmatch(text)
	if parts == nil {
		return 0, fmt.Errorf("%.40q is not a size; write it without commas, as 4096, 500MB or 1.5GiB", text)
	}
	number, prefix, binary, symbol := parts[1], parts[2], parts[3], parts[4]
	if symbol == "b" && prefix != strings.ToLower(prefix) {
		return 0, fmt.Errorf("%.40q could mean bits or bytes; sizes are in bytes, and end in a capital B", text)
	}
	if prefix == "" && strings.Contains(number, ".") {
		return 0, fmt.Errorf("%.40q is not a whole number of bytes; add a unit, as in 1.5GiB", text)
	}
	unit, base := int64(1), int64(1000)
	if binary != "" {
		base = 1024
	}
	for range strings.Index(" kmgtpe", strings.ToLower(prefix)) {
		unit *= base
	}
	whole, scaleErr := scale(number, unit)
	size, err := strconv.ParseUint(whole.String(), 10, 64)
	switch {
	case scaleErr != nil || err != nil:
		return 0, fmt.Errorf("%.40q is too large; a size is less than 16EiB", text)
	case size == 0:
		return 0, fmt.Errorf("%.40q is not a size above zero", text)
	}
	return size, nil
}
