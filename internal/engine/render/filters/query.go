package filters

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"
	"unsafe"

	"github.com/jmespath-community/go-jmespath/pkg/functions"
	"github.com/jmespath-community/go-jmespath/pkg/interpreter"
	"github.com/jmespath-community/go-jmespath/pkg/parsing"

	"github.com/brine-fleet/brine/internal/lang/data"
)

func jsonQuery(v data.Value, expression string) (_ data.Value, err error) {
	defer func() {
		if recover() != nil { // The library asserts some types that an expression can get wrong.
			err = misuse("the expression does not fit the data")
		}
	}()
	expression, literals, literalErr := takeLiterals(expression)
	tree, err := parsing.NewParser().Parse(expression)
	if err = cmp.Or(literalErr, err); err != nil {
		return nil, fmt.Errorf("json_query: %w", err)
	}
	q := query{order: map[unsafe.Pointer][]string{}, literals: literals}
	root := q.toJSON(v)
	found, err := interpreter.NewInterpreter(root, q, nil).Execute(q.rewrite(tree), root)
	return q.fromJSON(found), err
}

// A query remembers the order of each object's keys. The library walks Go maps, in an order that
// would make a managed file change on every run. It also keeps ints, where the library has only float64.
type query struct {
	order    map[unsafe.Pointer][]string
	literals []data.Value // from takeLiterals
}

// Functions that no expression can name, for rewrite.
const (
	makeObject  = " object"
	valuesOrNil = " values"
	comparison  = " compare"
	toFloat     = " float"
	fromFloat   = " number"
)

// rewrite turns the nodes that would lose order or digits into calls of the query's own functions.
func (q query) rewrite(n parsing.ASTNode) parsing.ASTNode {
	call := func(name string, args ...parsing.ASTNode) parsing.ASTNode {
		return parsing.ASTNode{NodeType: parsing.ASTFunctionExpression, Value: name, Children: args}
	}
	literal := func(v any) parsing.ASTNode { return parsing.ASTNode{NodeType: parsing.ASTLiteral, Value: v} }
	for i, child := range n.Children {
		n.Children[i] = q.rewrite(child)
	}
	switch n.NodeType {
	case parsing.ASTValueProjection:
		n.NodeType, n.Children[0] = parsing.ASTProjection, call(valuesOrNil, n.Children[0])
	case parsing.ASTMultiSelectHash:
		var args []parsing.ASTNode
		for _, pair := range n.Children {
			args = append(args, literal(pair.Value), pair)
		}
		return call(makeObject, args...)
	case parsing.ASTLiteral:
		if place, ok := n.Value.(float64); ok {
			n.Value = q.toJSON(q.literals[int(place)])
		}
	case parsing.ASTComparator:
		return call(comparison, literal(n.Value), n.Children[0], n.Children[1])
	case parsing.ASTArithmeticExpression, parsing.ASTArithmeticUnaryExpression:
		for i, child := range n.Children {
			n.Children[i] = call(toFloat, child)
		}
		return call(fromFloat, n)
	}
	return n
}

var standardFunctions = sync.OnceValue(func() interpreter.FunctionCaller {
	return interpreter.NewFunctionCaller(functions.GetDefaultFunctions()...)
})

// CallFunction implements the library's FunctionCaller.
func (q query) CallFunction(name string, args []any) (any, error) {
	switch name {
	case makeObject:
		object := map[string]any{}
		for pair := range slices.Chunk(args, 2) {
			q.set(object, pair[0].(string), pair[1])
		}
		return object, nil
	case comparison:
		return q.compare(args[0], args[1], args[2]), nil
	case "merge":
		merged := map[string]any{}
		for _, arg := range args {
			object := arg.(map[string]any)
			for _, key := range q.keys(object) {
				q.set(merged, key, object[key])
			}
		}
		return merged, nil
	case valuesOrNil, "keys", "values", "items":
		if object, ok := args[0].(map[string]any); ok {
			return q.list(name, object), nil
		} else if name == valuesOrNil {
			return nil, nil
		}
		return nil, errors.New("json_query: " + name + "() needs an object")
	}
	return q.callExactly(name, args)
}

func (q query) list(part string, object map[string]any) []any {
	list := []any{}
	for _, key := range q.keys(object) {
		switch part {
		case "keys":
			list = append(list, key)
		case "items":
			list = append(list, []any{key, object[key]})
		default:
			list = append(list, object[key])
		}
	}
	return list
}

func (q query) set(object map[string]any, key string, value any) {
	if _, known := object[key]; !known {
		q.order[identity(object)] = append(q.order[identity(object)], key)
	}
	object[key] = value
}

func (q query) keys(object map[string]any) []string {
	if keys, ok := q.order[identity(object)]; ok {
		return keys
	}
	return slices.Sorted(maps.Keys(object))
}

func (q query) toJSON(v data.Value) any {
	if m, ok := v.(*data.Map); ok {
		object := map[string]any{}
		for key, value := range m.All() {
			q.set(object, data.Str(key), q.toJSON(value))
		}
		return object
	}
	items, ok := data.Items(v)
	if !ok {
		return v
	}
	list := make([]any, len(items))
	for i, item := range items {
		list[i] = q.toJSON(item)
	}
	return list
}

func (q query) fromJSON(v any) data.Value {
	switch v := v.(type) {
	case []any:
		list := data.ListOf(v...)
		for i, item := range v {
			list.Items[i] = q.fromJSON(item)
		}
		return list
	case map[string]any:
		m := &data.Map{}
		for _, key := range q.keys(v) {
			m.Set(key, q.fromJSON(v[key]))
		}
		return m
	}
	return v
}

func identity(object map[string]any) unsafe.Pointer { return reflect.ValueOf(object).UnsafePointer() }
