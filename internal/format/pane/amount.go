package pane

import (
	"cmp"
	"fmt"
	"math/big"
	"math/bits"
	"strconv"
	"strings"
)

const (
	// Decimals is how many digits an Amount has after its point.
	Decimals = 18
	unit     = 1e18
	// maxAmountText bounds what ParseAmount looks at.
	maxAmountText = 128
)

// Amount is an exact decimal: a 128-bit whole number, rounded down, and a fraction in units
// of 10^-18. No count of 64-bit values can overflow it.
type Amount struct {
	high     int64
	low      uint64
	fraction uint64
}

// ParseAmount reads a decimal such as -19.99 or 1.5e3. It fails if the whole part does not fit
// in 64 bits, or if digits would be lost.
func ParseAmount(text string) (a Amount, ok bool) {
	if len(text) > maxAmountText {
		return a, false
	}
	digits, negative := strings.CutPrefix(text, "-")
	exponent := int64(0)
	if at := strings.IndexAny(digits, "eE"); at >= 0 {
		var err error
		exponent, err = strconv.ParseInt(digits[at+1:], 10, 16)
		if err != nil {
			return a, false
		}
		digits = digits[:at]
	}
	whole, fraction, pointed := strings.Cut(digits, ".")
	if whole == "" || pointed && fraction == "" {
		return a, false
	}
	power := len(whole) + int(exponent)
	for _, part := range [2]string{whole, fraction} {
		for i := range len(part) {
			digit := uint64(part[i] - '0')
			power--
			switch {
			case digit == 0:
			case digit > 9 || power > Decimals || power < -Decimals:
				return a, false
			case power >= 0:
				a.low += digit * powersOfTen[power]
			default:
				a.fraction += digit * powersOfTen[Decimals+power]
			}
		}
	}
	if negative {
		a = a.negated()
	}
	return a, a.high == int64(a.low)>>63
}

var powersOfTen = [Decimals + 1]uint64{
	1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18,
}

// Plus adds exactly.
func (a Amount) Plus(b Amount) Amount {
	var carry uint64
	a.fraction += b.fraction
	if a.fraction >= unit {
		a.fraction -= unit
		carry = 1
	}
	a.low, carry = bits.Add64(a.low, b.low, carry)
	a.high += b.high + int64(carry)
	return a
}

func (a Amount) negated() Amount {
	return Amount{^a.high, ^a.low, unit - 1 - a.fraction}.Plus(Amount{fraction: 1})
}

// Compare orders two Amounts, as cmp.Compare does.
func (a Amount) Compare(b Amount) int {
	return cmp.Or(cmp.Compare(a.high, b.high), cmp.Compare(a.low, b.low), cmp.Compare(a.fraction, b.fraction))
}

func (a Amount) whole() *big.Int {
	n := big.NewInt(a.high)
	return n.Add(n.Lsh(n, 64), new(big.Int).SetUint64(a.low))
}

// String has no exponent, and no zeros that it can do without.
func (a Amount) String() string {
	switch {
	case a.high < 0:
		return "-" + a.negated().String()
	case a.fraction == 0:
		return a.whole().String()
	}
	return strings.TrimRight(fmt.Sprintf("%d.%018d", a.whole(), a.fraction), "0")
}

// dividedBy is the float64 nearest to the Amount divided by a count above zero.
func (a Amount) dividedBy(count uint64) float64 {
	units := a.whole()
	one := big.NewInt(unit)
	units.Add(units.Mul(units, one), new(big.Int).SetUint64(a.fraction))
	quotient, _ := new(big.Rat).SetFrac(units, one.Mul(one, new(big.Int).SetUint64(count))).Float64()
	return quotient
}
