package scalar

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"

	"github.com/cockroachdb/apd/v3"

	"github.com/whitewater-go/whitewater/pkg/api"
)

const (
	// MaxDigits bounds a Number's digits before the point, and those after it. Every float64 fits.
	MaxDigits = 1000
	// QuotientDigits is how many significant digits a division keeps.
	QuotientDigits = 34
)

// Why there is no Number.
var (
	ErrRange          = fmt.Errorf("the number has over %d digits before or after its point", MaxDigits)
	ErrDivisionByZero = errors.New("division by zero")
)

// Number is an exact decimal. It remembers how many decimals it has, so 1.50 is written as 1.50, but equals 1.5.
// The zero Number is 0. No method changes one, so it may be copied and shared.
type Number struct{ d apd.Decimal }

// Int makes a Number of an integer.
func Int(i int64) Number { return Scaled(i, 0) }

// Scaled is digits with a point so many places from their end: Scaled(1999, 2) is 19.99.
func Scaled(digits int64, decimals int32) (n Number) {
	n.d.SetFinite(digits, -decimals)
	return n
}

// Float is the shortest decimal that reads back as the float, so Float(0.1) is 0.1.
func Float(f float64) (Number, error) { return ParseNumber(strconv.FormatFloat(f, 'g', -1, 64)) }

var numberPattern = regexp.MustCompile(`^[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?$`)

// ParseNumber reads a number as JSON or SQL writes one: 4, -4.50, +.5 or 4e-3.
func ParseNumber(text string) (n Number, err error) {
	if digits, decimals, ok := parseShort(text); ok {
		return Scaled(digits, decimals), nil
	}
	if len(text) > 2*MaxDigits+len("-.e+0000") {
		return Number{}, fmt.Errorf("%.40q… is too long for a number, at over %d digits", text, 2*MaxDigits)
	}
	if !numberPattern.MatchString(text) {
		return Number{}, fmt.Errorf("%.40q is not a number", text)
	}
	_, _, err = n.d.SetString(text)
	return n.bounded(err)
}

// parseShort reads the usual number, which has no exponent and fits in 64 bits, some ten times faster than apd.
func parseShort(text string) (digits int64, decimals int32, ok bool) {
	const longest = 18
	if len(text) > longest {
		return 0, 0, false
	}
	sign, afterPoint := int64(1), false
	for i := range len(text) {
		switch c := text[i]; {
		case c >= '0' && c <= '9':
			digits, ok = digits*10+int64(c-'0'), true
			if afterPoint {
				decimals++
			}
		case c == '.' && !afterPoint:
			afterPoint = true
		case c == '-' && i == 0:
			sign = -1
		default:
			return 0, 0, false
		}
	}
	return sign * digits, decimals, ok
}

// bounded finishes the result of one of apd's operations, whose only failures here are of range.
func (n Number) bounded(err error) (Number, error) {
	if err != nil || n.d.Exponent < -MaxDigits || n.d.NumDigits()+int64(n.d.Exponent) > MaxDigits {
		return Number{}, ErrRange
	}
	if n.d.IsZero() {
		return Scaled(0, n.Decimals()), nil // there is no -0, nor 0e3
	}
	return n, nil
}

// The Contexts do not change. One without a Precision never rounds.
var (
	exact    = &apd.BaseContext
	quotient = apd.BaseContext.WithPrecision(QuotientDigits)
	wide     = apd.BaseContext.WithPrecision(2*MaxDigits + 1)
)

// Add is exact, and has the decimals of the longer side. It fails only with ErrRange, as do Sub and Mul.
func (n Number) Add(m Number) (sum Number, err error) {
	_, err = exact.Add(&sum.d, &n.d, &m.d)
	return sum.bounded(err)
}

// Sub is exact.
func (n Number) Sub(m Number) (Number, error) { return n.Add(m.Neg()) }

// Mul is exact, and has the decimals of both sides.
func (n Number) Mul(m Number) (product Number, err error) {
	_, err = exact.Mul(&product.d, &n.d, &m.d)
	return product.bounded(err)
}

// Quo rounds to QuotientDigits, half away from zero, and drops the zeros that end it: 7 / 2 and 7.0 / 2 are 3.5.
func (n Number) Quo(m Number) (q Number, err error) {
	if m.Sign() == 0 {
		return q, ErrDivisionByZero
	}
	_, err = quotient.Quo(&q.d, &n.d, &m.d)
	return q.Reduced().bounded(err)
}

// WholeQuo is the quotient without its fraction.
func (n Number) WholeQuo(m Number) (q Number, err error) {
	if m.Sign() == 0 {
		return q, ErrDivisionByZero
	}
	_, err = wide.QuoInteger(&q.d, &n.d, &m.d)
	return q.bounded(err)
}

// Rem is what WholeQuo leaves. It has n's sign.
func (n Number) Rem(m Number) (r Number, err error) {
	if m.Sign() == 0 {
		return r, ErrDivisionByZero
	}
	_, err = wide.Rem(&r.d, &n.d, &m.d)
	return r.bounded(err)
}

// Neg changes the sign.
func (n Number) Neg() (negated Number) {
	negated.d.Neg(&n.d)
	return negated
}

// Rounding says where a Number goes that lies between two others.
type Rounding uint8

// The kinds of Rounding.
const (
	// Nearest takes a half away from zero, as PostgreSQL's round does.
	Nearest Rounding = iota
	Floor
	Ceiling
	TowardZero
)

// Round gives exactly so many decimals. Below zero, it rounds to tens, hundreds and so on.
func (n Number) Round(decimals int, how Rounding) (Number, error) {
	if decimals > MaxDigits || decimals < -MaxDigits {
		return Number{}, ErrRange
	}
	// apd's Quantize takes any number far below the unit for zero, whichever way it should go.
	unit := Scaled(1, int32(decimals))
	var units, rest, rounded Number
	_, quoErr := wide.QuoInteger(&units.d, &n.d, &unit.d)
	_, remErr := wide.Rem(&rest.d, &n.d, &unit.d)
	var away bool
	switch how {
	case Nearest:
		rest.d.Negative = false
		away = rest.Cmp(Scaled(5, int32(decimals)+1)) >= 0
	case Floor:
		away = rest.Sign() < 0
	case Ceiling:
		away = rest.Sign() > 0
	case TowardZero:
	}
	rounded.d.Coeff.Set(&units.d.Coeff)
	if away {
		rounded.d.Coeff.Add(&rounded.d.Coeff, apd.NewBigInt(1))
	}
	rounded.d.Negative, rounded.d.Exponent = n.d.Negative, unit.d.Exponent
	return rounded.bounded(errors.Join(quoErr, remErr))
}

// Reduced is the same number without zeros at the end of its decimals.
func (n Number) Reduced() (reduced Number) {
	reduced.d.Reduce(&n.d)
	return reduced
}

// Cmp is -1, 0 or 1 as n is below, equal to or above m.
func (n Number) Cmp(m Number) int { return n.d.Cmp(&m.d) }

// Sign is -1, 0 or 1.
func (n Number) Sign() int { return n.d.Sign() }

// Decimals counts the digits that are written after the point.
func (n Number) Decimals() int32 { return max(-n.d.Exponent, 0) }

// Digits counts the digits that the Number holds, which is what its memory and its arithmetic cost.
func (n Number) Digits() int { return int(n.d.NumDigits()) }

// Int64 reports whether the Number is whole and fits.
func (n Number) Int64() (int64, bool) {
	if n.d.Exponent == 0 && n.d.Coeff.IsInt64() {
		return int64(n.Sign()) * n.d.Coeff.Int64(), true
	}
	whole := n.Reduced()
	const widest = 19
	if whole.d.Exponent < 0 || whole.d.NumDigits()+int64(whole.d.Exponent) > widest {
		return 0, false
	}
	i, err := whole.d.Int64()
	return i, err == nil
}

// Float64 is the nearest float, which is infinite for a Number past the largest.
func (n Number) Float64() float64 {
	f, err := n.d.Float64()
	if err != nil {
		return math.Inf(n.Sign())
	}
	return f
}

// Append writes the Number as JSON, with its decimals and no exponent.
func (n Number) Append(to []byte) []byte { return n.d.Append(to, 'f') }

func (n Number) String() string { return n.d.Text('f') }

// Value is an integer if it can be, and otherwise a reduced decimal. So the Values of equal Numbers are ==.
func (n Number) Value() api.Value {
	if i, ok := n.Int64(); ok {
		return api.IntValue(i)
	}
	return api.DecimalValue(n.Reduced().String())
}

// WholeDigits counts the digits that are written before the point, but for a lone zero.
func (n Number) WholeDigits() int {
	if n.d.IsZero() {
		return 0
	}
	return max(n.Digits()+int(n.d.Exponent), 0)
}
