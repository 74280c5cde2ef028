package scalar

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func number(t *testing.T, text string) Number {
	t.Helper()
	n, err := ParseNumber(text)
	require.NoError(t, err, text)
	return n
}

func TestANumberKeepsItsDecimals(t *testing.T) {
	for text, want := range map[string]string{
		"712.50": "712.50", "-0.0": "0.0", "+.5": "0.5", "5.": "5", "007": "7", "4e3": "4000", "4E-3": "0.004",
		"0e3": "0", "12345678901234567891.10": "12345678901234567891.10", "-0e-2": "0.00",
	} {
		require.Equal(t, want, number(t, text).String())
	}
	for _, text := range []string{
		"", "-", ".", "1,5", "1.2.3", "NaN", "Inf", "0x10", "1_000", "1e", " 1", "1-", "1e1000", "1e-1001",
		"1e99999999999999999999", strings.Repeat("9", 1<<20),
	} {
		_, err := ParseNumber(text)
		require.Error(t, err, "%.20s", text)
	}
}

func TestArithmeticAgreesWithFractions(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	draw := func() (Number, *big.Rat) {
		text := fmt.Sprintf("%de%d", random.Int64()>>random.IntN(64)*int64(1-2*random.IntN(2)), random.IntN(40)-25)
		r, _ := new(big.Rat).SetString(text)
		return number(t, text), r
	}
	fraction := func(n Number, err error) *big.Rat {
		require.NoError(t, err)
		r, _ := new(big.Rat).SetString(n.String())
		return r
	}
	for range 2000 {
		a, x := draw()
		b, y := draw()
		require.Equal(t, x.Cmp(y), a.Cmp(b))
		require.Equal(t, x.Cmp(y), Compare(a.Value(), b.Value()), "%v and %v", a, b)
		require.Equal(t, a.Value(), NewTuple(a.Value()).Values()[0])
		require.Zero(t, new(big.Rat).Add(x, y).Cmp(fraction(a.Add(b))))
		require.Zero(t, new(big.Rat).Sub(x, y).Cmp(fraction(a.Sub(b))))
		require.Zero(t, new(big.Rat).Mul(x, y).Cmp(fraction(a.Mul(b))))
		floor := new(big.Int).Div(x.Num(), x.Denom())
		require.Zero(t, new(big.Rat).SetInt(floor).Cmp(fraction(a.Round(0, Floor))), a)
		nearest, _ := new(big.Rat).SetString(x.FloatString(2)) // which also takes halves away from zero
		require.Zero(t, nearest.Cmp(fraction(a.Round(2, Nearest))), a)
	}
}

func TestAQuotientKeeps34Digits(t *testing.T) {
	for _, c := range [][3]string{
		{"7", "2", "3.5"}, {"7.0", "2", "3.5"}, {"600", "2", "300"}, {"0", "-3", "0"},
		{"-2", "3", "-0.6666666666666666666666666666666667"},
	} {
		q, err := number(t, c[0]).Quo(number(t, c[1]))
		require.NoError(t, err)
		require.Equal(t, c[2], q.String())
	}
	_, err := Int(1).Quo(number(t, "0.0"))
	require.ErrorIs(t, err, ErrDivisionByZero)
	_, err = number(t, "1e999").Mul(Int(10))
	require.ErrorIs(t, err, ErrRange)
}
