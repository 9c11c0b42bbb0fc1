package py

import (
	"errors"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/brine-fleet/brine/internal/lang/data"
)

// exactFloats is the size below which a float holds every integer.
const exactFloats = 1 << 53

// IsNumber reports whether v is a bool, an integer or a float.
func IsNumber(v Value) bool {
	_, isFloat := v.(float64)
	return isFloat || isInteger(v)
}

func isInteger(v Value) bool {
	switch v.(type) {
	case int, bool, Big:
		return true
	}
	return false
}

func isFinite(f float64) bool { return !math.IsInf(f, 0) && !math.IsNaN(f) }

func finite(f float64) float64 {
	if math.IsInf(f, 0) {
		panic(Errorf("OverflowError", "the number is too large for a float"))
	}
	return f
}

func intTooLarge() *Exception {
	return Errorf("OverflowError", "an integer has more than %d bits", MaxIntBits)
}

func bigOf(integer Value) *big.Int {
	if digits, ok := integer.(Big); ok {
		n, _ := new(big.Int).SetString(string(digits), 10)
		return n
	}
	return big.NewInt(int64(MustInt(integer)))
}

// FromBig returns n as an int, or as a Big if it must.
func FromBig(n *big.Int) Value {
	if n.BitLen() > MaxIntBits {
		panic(intTooLarge())
	}
	if n.IsInt64() && n.Int64() == int64(int(n.Int64())) {
		return int(n.Int64())
	}
	return Big(n.String())
}

// MustFloat returns a number as a float.
func MustFloat(v Value) float64 {
	if digits, ok := v.(Big); ok {
		f, _ := strconv.ParseFloat(string(digits), 64)
		return finite(f)
	}
	f, ok := data.Number(v)
	if !ok {
		panic(WrongType("expected a number, got", v))
	}
	return f
}

// Truncate is Python's int for a number.
func Truncate(v Value) Value {
	if _, ok := v.(Big); ok {
		return v
	}
	if n, ok := Int(v); ok {
		return n
	}
	f := MustFloat(v)
	if !isFinite(f) {
		panic(Errorf("OverflowError", "an infinity or NaN cannot be an integer"))
	}
	n, _ := big.NewFloat(f).Int(nil)
	return FromBig(n)
}

// withoutUnderscores removes those that stand between digits, and reports whether all did.
func withoutUnderscores(text string, isDigit func(c byte) bool) (string, bool) {
	for i := range len(text) {
		if text[i] == '_' && (i == 0 || i == len(text)-1 || !isDigit(text[i-1]) || !isDigit(text[i+1])) {
			return "", false
		}
	}
	return strings.ReplaceAll(text, "_", ""), true
}

func cutSign(text string) (sign, rest string) {
	if text != "" && (text[0] == '-' || text[0] == '+') {
		return text[:1], text[1:]
	}
	return "", text
}

// baseOf returns the base that a letter stands for, in a prefix such as 0x or in a format.
func baseOf(letter byte) int {
	switch letter {
	case 'b':
		return 2
	case 'o':
		return 8
	case 'x', 'X':
		return 16
	}
	return 10
}

// ParseInt is Python's int for a string. It reports whether the string is valid.
func ParseInt(text string, base int) (Value, bool) {
	sign, digits := cutSign(strings.ToLower(strings.TrimFunc(text, data.IsSpace)))
	if len(digits) > 1 && digits[0] == '0' {
		if named := baseOf(digits[1]); named != 10 && (base == 0 || base == named) {
			digits, base = strings.TrimPrefix(digits[2:], "_"), named
		}
	}
	if base == 0 && (!strings.HasPrefix(digits, "0") || strings.Trim(digits, "0_") == "") {
		base = 10
	}
	digits, ok := withoutUnderscores(digits, func(c byte) bool { return c != '_' })
	if second, _ := cutSign(digits); !ok || second != "" || base < 2 || base > 36 || len(digits) > MaxIntBits {
		return nil, false
	}
	if n, err := strconv.ParseInt(sign+digits, base, 0); err == nil {
		return int(n), true
	}
	n, ok := new(big.Int).SetString(sign+digits, base)
	if !ok {
		return nil, false
	}
	return FromBig(n), true
}

// ParseFloat is Python's float for a string. It reports whether the string is valid.
func ParseFloat(text string) (float64, bool) {
	text, ok := withoutUnderscores(strings.TrimFunc(text, data.IsSpace), isDigit)
	if !ok || strings.ContainsAny(text, "xX") {
		return 0, false
	}
	if _, unsigned := cutSign(text); strings.EqualFold(unsigned, "nan") {
		return math.NaN(), true
	}
	f, err := strconv.ParseFloat(text, 64)
	return f, err == nil || errors.Is(err, strconv.ErrRange)
}

func isDigit(c byte) bool { return c >= '0' && c <= '9' }

// Round is Python's round: halves go to the even side, and the type is kept.
func Round(v Value, digits int) Value {
	const beyondAnyFloat = 400
	f, isFloat := v.(float64)
	switch {
	case !IsNumber(v):
		panic(WrongType("cannot round", v))
	case !isFloat && digits >= 0:
		return Truncate(v)
	case !isFloat:
		return FromBig(roundToPowerOfTen(new(big.Rat).SetInt(bigOf(v)), -max(digits, -MaxIntBits)))
	case !isFinite(f) || digits > beyondAnyFloat:
		return v
	case digits >= 0:
		rounded, _ := strconv.ParseFloat(strconv.FormatFloat(f, 'f', digits, 64), 64)
		return rounded
	}
	rounded := roundToPowerOfTen(new(big.Rat).SetFloat64(f), -max(digits, -beyondAnyFloat))
	return math.Copysign(MustFloat(FromBig(rounded)), f)
}

func roundToPowerOfTen(x *big.Rat, power int) *big.Int {
	unit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(power)), nil)
	divisor := new(big.Int).Mul(unit, x.Denom())
	n, rest := new(big.Int).DivMod(x.Num(), divisor, new(big.Int))
	if half := rest.Lsh(rest, 1).Cmp(divisor); half > 0 || (half == 0 && n.Bit(0) == 1) {
		n.Add(n, big.NewInt(1))
	}
	return n.Mul(n, unit)
}

func numberField(v Value, name string) (Value, bool) {
	switch {
	case isInteger(v) && (name == "real" || name == "numerator"):
		return Truncate(v), true
	case isInteger(v) && name == "denominator":
		return 1, true
	case isInteger(v) && name == "imag":
		return 0, true
	case name == "imag":
		return 0.0, true
	}
	return v, name == "real"
}

func defineNumberMethods(m methodTable) {
	define(m, ofInt, "bit_length()", func(_ *Thread, n Value, _ []Value) Value { return bigOf(n).BitLen() })
	define(m, ofInt, "bit_count()", func(_ *Thread, n Value, _ []Value) Value {
		return strings.Count(bigOf(n).Text(2), "1")
	})
	define(m, ofInt, "to_bytes(length=1, byteorder='big')", func(t *Thread, self Value, v []Value) Value {
		n, out := bigOf(self), []byte(t.Repeat("\x00", MustInt(v[0])))
		if n.Sign() < 0 || n.BitLen() > 8*len(out) {
			panic(Errorf("OverflowError", "the integer does not fit in so many unsigned bytes"))
		}
		if n.FillBytes(out); MustText(v[1]) == "little" {
			slices.Reverse(out)
		}
		return out
	})
	define(m, ofFloat, "is_integer()", func(_ *Thread, f float64, _ []Value) Value { return isFinite(f) && f == math.Trunc(f) })
}
