package py

import (
	"sync"

	"github.com/brine-fleet/brine/internal/lang/data"
)

// A receiver is a type that has methods.
type receiver int

const (
	ofNothing receiver = iota
	ofString
	ofMarkup
	ofBytes
	ofList
	ofTuple
	ofDict
	ofView
	ofSet
	ofInt
	ofFloat
	receivers
)

// A Method is a method of one of Python's types.
type Method struct {
	*Signature
	body func(t *Thread, self Value, v []Value) Value
}

// Methods are the methods that share a name, so that a template looks it up once.
type Methods [receivers]*Method

type methodTable map[string]*Methods

var allMethods = sync.OnceValue(func() methodTable {
	m := methodTable{}
	defineStringMethods(m)
	defineBytesMethods(m)
	defineMarkupMethods(m)
	defineListMethods(m)
	defineDictMethods(m)
	defineSetMethods(m)
	defineNumberMethods(m)
	return m
})

func define[T any](m methodTable, of receiver, signature string, body func(t *Thread, self T, v []Value) Value) {
	method := &Method{ParseSignature(signature), func(t *Thread, self Value, v []Value) Value { return body(t, self.(T), v) }}
	if m[method.Name] == nil {
		m[method.Name] = &Methods{}
	}
	m[method.Name][of] = method
}

// MethodsNamed returns the methods of a name. It may return nil, which has none.
func MethodsNamed(name string) *Methods { return allMethods()[name] }

// Of returns the method that v has, or nil.
func (ms *Methods) Of(v Value) *Method {
	if ms == nil {
		return nil
	}
	return ms[receiverOf(v)]
}

func receiverOf(v Value) receiver {
	switch v := v.(type) {
	case *data.Map:
		return ofDict
	case string:
		return ofString
	case *data.List:
		return ofList
	case Markup:
		return ofMarkup
	case []byte:
		return ofBytes
	case data.Tuple, Group, Range:
		return ofTuple
	case View:
		if v.Kind != Values {
			return ofView
		}
	case *Set:
		return ofSet
	case int, bool, Big:
		return ofInt
	case float64:
		return ofFloat
	}
	return ofNothing
}

// Call calls the method on self.
func (m *Method) Call(t *Thread, self Value, a Args) Value {
	mark := len(t.Stack)
	result := m.body(t, self, m.Bind(t, a))
	t.Stack = t.Stack[:mark]
	text, isText := Text(self)
	if _, isBytes := self.([]byte); isText || isBytes { // A container's methods return what was counted before.
		t.Scan(len(text))
		t.Result(result)
	}
	return result
}

// CallMethod calls a method that self is known to have.
func (t *Thread) CallMethod(self Value, name string, args ...Value) Value {
	return MethodsNamed(name).Of(self).Call(t, self, Args{Pos: args})
}

// A BoundMethod is a method that is held as a value.
type BoundMethod struct {
	Method *Method
	Self   Value
}

// TypeName implements Object.
func (*BoundMethod) TypeName() string { return "method" }

func (b *BoundMethod) String() string {
	return "<built-in method " + b.Method.Name + " of " + TypeName(b.Self) + " object>"
}

// Field returns one of the few attributes of Python's own types that are not methods.
func Field(v Value, name string) (Value, bool) {
	switch v := v.(type) {
	case Group:
		return data.MapOf("grouper", v[0], "list", v[1]).GetText(name)
	case Range:
		return data.MapOf("start", v.Start, "stop", v.Stop, "step", v.Step).GetText(name)
	case bool, int, float64, Big:
		return numberField(v, name)
	}
	return nil, false
}
