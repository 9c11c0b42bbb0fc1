package py

import (
	"math"
	"math/big"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/lang/data"
)

// Operator returns the function of a binary operator.
func Operator(op string) func(t *Thread, a, b Value) Value {
	switch op {
	case "+":
		return (*Thread).Add
	case "-":
		return (*Thread).Sub
	case "*":
		return (*Thread).Mul
	case "/":
		return (*Thread).Div
	case "//":
		return (*Thread).FloorDiv
	case "%":
		return (*Thread).Mod
	}
	return (*Thread).Pow
}

// small returns two ints whose sum, product and quotient cannot overflow, if a and b are such.
func small(a, b Value) (x, y int, ok bool) {
	x, aIsInt := a.(int)
	y, bIsInt := b.(int)
	return x, y, aIsInt && bIsInt && x == int(int32(x)) && y == int(int32(y))
}

// numeric applies an operator to two integers of any size, or else to two floats.
func (t *Thread) numeric(op string, a, b Value, ints func(z, x, y *big.Int) *big.Int, floats func(x, y float64) float64) Value {
	if !IsNumber(a) || !IsNumber(b) {
		panic(WrongType("cannot apply "+op+" to", a, b))
	}
	if !isInteger(a) || !isInteger(b) {
		return floats(MustFloat(a), MustFloat(b))
	}
	x, y := bigOf(a), bigOf(b)
	t.Step((x.BitLen() + y.BitLen()) / 8)
	return FromBig(ints(x, x, y))
}

// Add is Python's +.
func (t *Thread) Add(a, b Value) Value {
	if x, y, ok := small(a, b); ok {
		return x + y
	}
	switch x := a.(type) {
	case string:
		if y, ok := b.(string); ok {
			return t.concat(x, y)
		}
	case *data.List:
		if y, ok := b.(*data.List); ok {
			return &data.List{Items: t.concatItems(x.Items, y.Items)}
		}
	case data.Tuple, Group:
		if y, ok := Base(b).(data.Tuple); ok {
			return data.Tuple(t.concatItems(Base(a).(data.Tuple), y))
		}
	case []byte:
		if y, ok := b.([]byte); ok {
			return []byte(t.concat(string(x), string(y)))
		}
	}
	if _, aIsText := Text(a); aIsText {
		if _, bIsText := Text(b); bIsText { // So one is Markup.
			return Markup(t.concat(string(t.Escape(a)), string(t.Escape(b))))
		}
	}
	return t.numeric("+", a, b, (*big.Int).Add, func(x, y float64) float64 { return x + y })
}

func (t *Thread) concat(a, b string) string {
	t.AllocJoined(len(a)+len(b), max(len(a), len(b)))
	return a + b
}

func (t *Thread) concatItems(a, b []Value) []Value {
	CheckItems(len(a) + len(b))
	t.AllocJoined((len(a)+len(b))*itemBytes, max(len(a), len(b))*itemBytes)
	return slices.Concat(a, b)
}

// Sub is Python's -.
func (t *Thread) Sub(a, b Value) Value {
	if x, y, ok := small(a, b); ok {
		return x - y
	}
	_, aIsSet := a.(*Set)
	_, bIsSet := b.(*Set)
	if (aIsSet && bIsSet) || (isSetLike(a) && !aIsSet) || (isSetLike(b) && !bIsSet && !IsUndefined(a)) {
		return t.difference(t.NewSet(a), b)
	}
	return t.numeric("-", a, b, (*big.Int).Sub, func(x, y float64) float64 { return x - y })
}

// Mul is Python's *.
func (t *Thread) Mul(a, b Value) Value {
	if x, y, ok := small(a, b); ok {
		return x * y
	}
	if isInteger(a) && !IsNumber(b) {
		a, b = b, a
	}
	if isInteger(b) {
		switch seq := Base(a).(type) {
		case string:
			return Like(a, t.Repeat(seq, MustInt(b)))
		case []byte:
			return []byte(t.Repeat(string(seq), MustInt(b)))
		case *data.List:
			return &data.List{Items: t.repeatItems(seq.Items, MustInt(b))}
		case data.Tuple:
			return data.Tuple(t.repeatItems(seq, MustInt(b)))
		}
	}
	return t.numeric("*", a, b, (*big.Int).Mul, func(x, y float64) float64 { return x * y })
}

// Repeat is text * n.
func (t *Thread) Repeat(text string, n int) string {
	n = min(max(n, 0), MaxText+1)
	t.AllocText(len(text) * n)
	return strings.Repeat(text, n)
}

func (t *Thread) repeatItems(items []Value, n int) []Value {
	n = min(max(n, 0), MaxItems+1)
	t.AllocItems(len(items) * n)
	return slices.Repeat(items, n)
}

func checkDivisor(a, b Value) {
	if IsNumber(a) && IsNumber(b) && !Truth(b) {
		panic(Errorf("ZeroDivisionError", "division by zero"))
	}
}

// Div is Python's /.
func (t *Thread) Div(a, b Value) Value {
	checkDivisor(a, b)
	if x, y, ok := small(a, b); ok {
		return float64(x) / float64(y)
	}
	if !isInteger(a) || !isInteger(b) {
		return t.numeric("/", a, b, nil, func(x, y float64) float64 { return x / y })
	}
	x, y := bigOf(a), bigOf(b)
	t.Step(x.BitLen() + y.BitLen())
	quotient, _ := new(big.Rat).SetFrac(x, y).Float64()
	if x.Sign() == 0 {
		return math.Copysign(0, float64(y.Sign()))
	}
	return finite(quotient)
}

// FloorDiv is Python's //.
func (t *Thread) FloorDiv(a, b Value) Value {
	checkDivisor(a, b)
	if x, y, ok := small(a, b); ok {
		return (x - floorMod(x, y)) / y
	}
	return t.numeric("//", a, b, func(z, x, y *big.Int) *big.Int {
		return z.Quo(z.Sub(x, floorModBig(new(big.Int), x, y)), y)
	}, floorDivFloat)
}

// Mod is Python's %, which also formats.
func (t *Thread) Mod(a, b Value) Value {
	checkDivisor(a, b)
	if x, y, ok := small(a, b); ok {
		return floorMod(x, y)
	}
	switch format := a.(type) {
	case string, Markup:
		return t.percent(a, b)
	case []byte:
		return t.percentBytes(format, b)
	}
	return t.numeric("%", a, b, floorModBig, floorModFloat)
}

func floorMod(x, y int) int { return (x%y + y) % y }

func floorModBig(z, x, y *big.Int) *big.Int {
	if z.Mod(x, y); z.Sign() != 0 && y.Sign() < 0 {
		z.Add(z, y)
	}
	return z
}

func floorModFloat(x, y float64) float64 {
	switch rest := math.Mod(x, y); {
	case rest == 0:
		return math.Copysign(0, y)
	case (rest < 0) != (y < 0):
		return rest + y
	default:
		return rest
	}
}

func floorDivFloat(x, y float64) float64 {
	rest := math.Mod(x, y)
	quotient := (x - rest) / y
	if rest != 0 && (rest < 0) != (y < 0) {
		quotient--
	}
	if quotient == 0 {
		return math.Copysign(0, x/y)
	}
	return math.Round(quotient)
}

// Pow is Python's **, except that it has no complex results.
func (t *Thread) Pow(a, b Value) Value {
	if isInteger(a) && isInteger(b) && t.Less(b, 0) {
		a = MustFloat(a)
	}
	return t.numeric("**", a, b, func(z, x, y *big.Int) *big.Int {
		if x.BitLen() > 1 && (y.BitLen() > 16 || (x.BitLen()-1)*int(y.Int64()) > MaxIntBits) {
			panic(intTooLarge())
		}
		t.Step(z.Exp(x, y, nil).BitLen() / 8)
		return z
	}, powFloat)
}

func powFloat(x, y float64) float64 {
	result := math.Pow(x, y)
	switch {
	case !isFinite(x) || !isFinite(y):
		return result
	case x == 0 && y < 0:
		panic(Errorf("ZeroDivisionError", "zero cannot be raised to a negative power"))
	case math.IsNaN(result):
		panic(ValueError("a negative number cannot be raised to a fractional power"))
	case x != 0 && y == math.Trunc(y) && math.Abs(y) <= 2048:
		return finite(wholePower(x, int(y)))
	}
	return finite(result)
}

// wholePower rounds correctly, as C's pow does. math.Pow may be out in the last digit.
func wholePower(x float64, n int) float64 {
	const precision = 192
	base, result := big.NewFloat(x).SetPrec(precision), big.NewFloat(1).SetPrec(precision)
	if n < 0 {
		base, n = base.Quo(result, base), -n
	}
	for ; n > 0; n >>= 1 {
		if n&1 == 1 {
			result.Mul(result, base)
		}
		base.Mul(base, base)
	}
	f, _ := result.Float64()
	return f
}

// Signed is Python's unary - or +.
func (t *Thread) Signed(sign int, v Value) Value {
	if !IsNumber(v) {
		panic(WrongType("cannot apply a sign to", v))
	}
	return t.Mul(v, sign)
}
