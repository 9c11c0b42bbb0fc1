package py

import (
	"reflect"
	"strings"

	"github.com/brine-fleet/brine/internal/lang/data"
)

// An Object is a value of a type that this package does not know. It may be a fmt.Stringer.
type Object interface{ TypeName() string }

// Iterable is an Object that has members and a length.
type Iterable interface{ Members() []Value }

// Container is an Object that answers "v in x".
type Container interface{ Contains(v Value) bool }

// Printer is an Object that needs a Thread to print itself.
type Printer interface{ Repr(t *Thread) string }

// Marked is an Object that prints as text which needs no escaping.
type Marked interface{ Markup() Markup }

// Markup is a string that needs no escaping for HTML, and that escapes what is added to it.
type Markup string

// Markup implements Marked.
func (m Markup) Markup() Markup { return m }

// Big is an integer that does not fit an int, in decimal so that it can be a map's key.
type Big string

// A Group is a pair whose items are also called grouper and list.
type Group data.Tuple

// An Undefined stands for a variable, attribute or item that is not there.
type Undefined struct {
	// Strict makes printing, testing, comparing and iterating fail too.
	Strict bool

	// The problem is the first of these that is set.
	Problem *Exception
	Owner   string // the type that lacks Key
	Key     Value  // with no Owner, the name of a variable
}

// Exception returns the error of using u.
func (u *Undefined) Exception() *Exception {
	const kind = "UndefinedError"
	if u.Problem != nil {
		return u.Problem
	}
	if u.Owner == "" {
		return Errorf(kind, "undefined variable '%s'", u.Key)
	}
	part := "item"
	if _, named := u.Key.(string); u.Owner == "dict" {
		part = "key"
	} else if named {
		part = "attribute"
	}
	return Errorf(kind, "the %s has no %s %s", u.Owner, part, excerpt(u.Key))
}

// use raises if u is strict.
func (u *Undefined) use() {
	if u.Strict {
		panic(u.Exception())
	}
}

// IsUndefined reports whether v is an Undefined.
func IsUndefined(v Value) bool {
	_, ok := v.(*Undefined)
	return ok
}

// Base returns Markup as a string, a Group as a tuple, and anything else as it is.
func Base(v Value) Value {
	switch v := v.(type) {
	case Markup:
		return string(v)
	case Group:
		return data.Tuple(v)
	}
	return v
}

// Text returns a string or Markup, and whether v is one.
func Text(v Value) (string, bool) {
	switch v := v.(type) {
	case string:
		return v, true
	case Markup:
		return string(v), true
	}
	return "", false
}

// MustText is Text for an argument that has to be one.
func MustText(v Value) string {
	text, ok := Text(v)
	if !ok {
		panic(WrongType("expected a string, got", v))
	}
	return text
}

// Like returns text as Markup if model is Markup.
func Like(model Value, text string) Value {
	if _, ok := model.(Markup); ok {
		return Markup(text)
	}
	return text
}

// Int returns an int or a bool as an int, and whether v is one.
func Int(v Value) (int, bool) {
	switch v := v.(type) {
	case int:
		return v, true
	case bool:
		if v {
			return 1, true
		}
		return 0, true
	}
	return 0, false
}

// MustInt is Int for an argument that has to be one.
func MustInt(v Value) int {
	n, ok := Int(v)
	if _, big := v.(Big); big {
		panic(Errorf("OverflowError", "the integer does not fit in 64 bits"))
	} else if !ok {
		panic(WrongType("expected an integer, got", v))
	}
	return n
}

// TypeName returns Python's name for the type of v.
func TypeName(v Value) string {
	switch v := v.(type) {
	case Markup:
		return "Markup"
	case Big:
		return "int"
	case Group:
		return "tuple"
	case *Undefined:
		return "Undefined"
	case Object:
		return v.TypeName()
	}
	return data.TypeName(v)
}

// Truth is Python's bool.
func Truth(v Value) bool {
	switch v := v.(type) {
	case bool:
		return v
	case string:
		return v != ""
	case Markup:
		return v != ""
	case *Undefined:
		v.use()
		return false
	case sized:
		return v.Len() > 0
	}
	return data.Truthy(v)
}

// Same is Python's "is". Equal numbers and strings of one type count as the same object.
func Same(a, b Value) bool {
	if x, ok := a.(data.Tuple); ok {
		y, ok := b.(data.Tuple)
		return ok && len(x) == len(y) && (len(x) == 0 || &x[0] == &y[0])
	}
	return isComparable(a) && a == b
}

func isComparable(v Value) bool { return v == nil || reflect.ValueOf(v).Comparable() }

// Escape returns v as Markup, with the characters that are special in HTML escaped.
func (t *Thread) Escape(v Value) Markup {
	if marked, ok := v.(Marked); ok {
		return marked.Markup()
	}
	text := t.Str(v)
	for _, pair := range [...][2]string{{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {`"`, "&#34;"}, {"'", "&#39;"}} {
		text = strings.ReplaceAll(text, pair[0], pair[1])
	}
	t.AllocText(len(text))
	return Markup(text)
}
