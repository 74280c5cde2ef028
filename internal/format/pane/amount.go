package pane

import (
	"encoding/binary"
	"math"
	"math/big"
	"strconv"
	"strings"
)

// The protocol's amount is a 128-bit whole number, rounded down, and a fraction of so many decimals.
const (
	decimals = 18
	unit     = 1e18
)

// fixed is an amount in the protocol's form.
type fixed struct{ low, high, fraction uint64 }

var (
	bigUnit = big.NewInt(unit)
	// wholeLimit is the least whole number that is too large, and wrap what turns a negative one into its bits.
	wholeLimit = new(big.Int).Lsh(big.NewInt(1), 127)
	wrap       = new(big.Int).Lsh(wholeLimit, 1)
)

// fixedOf takes a decimal without an exponent. If that does not fit, it gives the nearest below, or else the least.
func fixedOf(amount string) (f fixed, exact bool) {
	if whole, err := strconv.ParseInt(amount, 10, 64); err == nil || amount == "" {
		return fixed{low: uint64(whole), high: uint64(whole >> 63)}, true
	}
	digits, rest, _ := strings.Cut(amount, ".")
	exact = len(rest) <= decimals
	whole, ok := new(big.Int).SetString(digits+(rest + strings.Repeat("0", decimals))[:decimals], 10)
	if !ok {
		return f, false
	}
	if !exact && amount[0] == '-' {
		whole.Sub(whole, big.NewInt(1))
	}
	_, fraction := whole.DivMod(whole, bigUnit, new(big.Int))
	switch {
	case whole.Cmp(wholeLimit) >= 0:
		return fixed{low: 1<<64 - 1, high: 1<<63 - 1}, false
	case whole.Sign() < 0 && whole.CmpAbs(wholeLimit) > 0:
		return fixed{high: 1 << 63}, false
	}
	bits := whole.Mod(whole, wrap).FillBytes(make([]byte, 16))
	return fixed{binary.BigEndian.Uint64(bits[8:]), binary.BigEndian.Uint64(bits), fraction.Uint64()}, exact
}

// String has no exponent, and no zeros that it can do without.
func (f fixed) String() string {
	units := big.NewInt(int64(f.high))
	units.Add(units.Lsh(units, 64), new(big.Int).SetUint64(f.low))
	units.Add(units.Mul(units, bigUnit), new(big.Int).SetUint64(f.fraction))
	text := new(big.Rat).SetFrac(units, bigUnit).FloatString(decimals)
	return strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
}

// average is the shortest spelling of the float64 nearest to an amount divided by a count above zero.
// One that is too large for a float64 is rounded to a whole number.
func average(amount string, count uint64) string {
	quotient, _ := new(big.Rat).SetString(amount) // ParseRow has checked it
	quotient.Quo(quotient, new(big.Rat).SetUint64(count))
	if nearest, _ := quotient.Float64(); !math.IsInf(nearest, 0) {
		return strconv.FormatFloat(nearest, 'f', -1, 64)
	}
	return quotient.FloatString(0)
}
