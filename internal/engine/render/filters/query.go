package filters

import (
	"errors"
	"fmt"
	"maps"
	"math"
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
	tree, err := parsing.NewParser().Parse(expression)
	if err != nil {
		return nil, fmt.Errorf("json_query: %w", err)
	}
	q := query{order: map[unsafe.Pointer][]string{}}
	root := q.toJSON(v)
	found, err := interpreter.NewInterpreter(root, q, nil).Execute(keepOrder(tree), root)
	return q.fromJSON(found), err
}

// A query remembers the order of each object's keys. The library walks Go maps, in an order that
// would make a managed file change on every run.
type query struct{ order map[unsafe.Pointer][]string }

// Functions that no expression can name, for keepOrder.
const (
	makeObject  = " object"
	valuesOrNil = " values"
)

// keepOrder turns the two kinds of node that lose order into calls of the query's own functions.
func keepOrder(n parsing.ASTNode) parsing.ASTNode {
	for i, child := range n.Children {
		n.Children[i] = keepOrder(child)
	}
	switch n.NodeType {
	case parsing.ASTValueProjection:
		n.NodeType = parsing.ASTProjection
		n.Children[0] = parsing.ASTNode{NodeType: parsing.ASTFunctionExpression, Value: valuesOrNil, Children: []parsing.ASTNode{n.Children[0]}}
	case parsing.ASTMultiSelectHash:
		call := parsing.ASTNode{NodeType: parsing.ASTFunctionExpression, Value: makeObject}
		for _, pair := range n.Children {
			call.Children = append(call.Children, parsing.ASTNode{NodeType: parsing.ASTLiteral, Value: pair.Value}, pair)
		}
		return call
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
	return standardFunctions().CallFunction(name, args)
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
	switch v := v.(type) {
	case int:
		return float64(v)
	case *data.Map:
		object := map[string]any{}
		for key, value := range v.All() {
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
	case float64:
		if v == math.Trunc(v) && math.Abs(v) < math.MaxInt64 {
			return int(v)
		}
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
