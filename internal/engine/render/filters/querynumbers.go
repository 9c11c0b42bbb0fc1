package filters

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/jmespath-community/go-jmespath/pkg/functions"
	"github.com/jmespath-community/go-jmespath/pkg/parsing"

	"github.com/brine-fleet/brine/internal/lang/data"
)

var quotedInQuery = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?s)'(\\.|[^'\\])*'|"(\\.|[^"\\])*"|\x60(\\.|[^\x60\\])*\x60`)
})

// takeLiterals reads the JSON between backticks, and leaves the place of each in its stead.
func takeLiterals(expression string) (_ string, literals []data.Value, err error) {
	expression = quotedInQuery().ReplaceAllStringFunc(expression, func(quoted string) string {
		if quoted[0] != '`' {
			return quoted
		}
		v, parseErr := data.ParseJSON([]byte(strings.ReplaceAll(quoted[1:len(quoted)-1], "\\`", "`")))
		literals, err = append(literals, v), cmp.Or(err, parseErr)
		return fmt.Sprintf("`%d`", len(literals)-1)
	})
	return expression, literals, err
}

// compare gives nil for values that have no order.
func (q query) compare(operator, a, b any) any {
	if operator == parsing.TOKEQ || operator == parsing.TOKNE {
		_, aIsBool := a.(bool)
		_, bIsBool := b.(bool)
		return (aIsBool == bIsBool && data.Equal(q.fromJSON(a), q.fromJSON(b))) == (operator == parsing.TOKEQ)
	}
	switch order, ok := orderInQuery(a, b); {
	case !ok:
		return nil
	case order < 0:
		return operator == parsing.TOKLT || operator == parsing.TOKLTE
	case order > 0:
		return operator == parsing.TOKGT || operator == parsing.TOKGTE
	}
	return operator == parsing.TOKLTE || operator == parsing.TOKGTE
}

// orderInQuery compares two numbers or two strings.
func orderInQuery(a, b any) (order int, ok bool) {
	switch a := a.(type) {
	case string:
		b, ok := b.(string)
		return cmp.Compare(a, b), ok
	case int:
		if b, ok := b.(int); ok {
			return cmp.Compare(a, b), true
		}
	}
	x, aIsNumber := floated(a).(float64)
	y, bIsNumber := floated(b).(float64)
	return cmp.Compare(x, y), aIsNumber && bIsNumber
}

// callExactly calls one of JMESPath's functions. Only those that compute see their numbers as float64.
func (q query) callExactly(name string, args []any) (any, error) {
	switch name {
	case toFloat:
		return floated(args[0]), nil
	case fromFloat:
		return wholeAsInt(args[0])
	case "sort", "min", "max":
		return inOrder(name, args[0].([]any), func(item any) (any, error) { return item, nil })
	case "sort_by", "min_by", "max_by":
		return inOrder(strings.TrimSuffix(name, "_by"), args[0].([]any), args[1].(functions.ExpRef))
	case "contains":
		if items, isList := args[0].([]any); isList {
			return slices.ContainsFunc(items, func(item any) bool { return q.compare(parsing.TOKEQ, item, args[1]) == true }), nil
		}
	case "to_number":
		if n, err := strconv.Atoi(data.Str(q.fromJSON(args[0]))); err == nil {
			return n, nil
		}
	case "to_string":
		if x, isFloat := args[0].(float64); isFloat {
			return data.Str(x), nil
		}
	case "from_items", "group_by", "map", "not_null", "reverse", "to_array", "zip":
	default:
		return compute(name, args)
	}
	return standardFunctions().CallFunction(name, args)
}

func compute(name string, args []any) (any, error) {
	result, err := standardFunctions().CallFunction(name, floated(args).([]any))
	if err != nil || name == "avg" || ((name == "abs" || name == "sum") && hasFloat(args)) {
		return result, err
	}
	return wholeAsInt(result)
}

// inOrder is sort, min or max.
func inOrder(name string, items []any, keyOf functions.ExpRef) (_ any, err error) {
	keys, places := make([]any, len(items)), make([]int, len(items))
	for i, item := range items {
		if keys[i], err = keyOf(item); err != nil {
			return nil, err
		} else if _, ok := orderInQuery(keys[0], keys[i]); !ok {
			return nil, errors.New("json_query: " + name + " needs only numbers, or only strings")
		}
		places[i] = i
	}
	byKey := func(i, j int) int {
		order, _ := orderInQuery(keys[i], keys[j])
		return order
	}
	switch {
	case name == "sort":
		sorted := []any{}
		for _, i := range slices.SortedStableFunc(slices.Values(places), byKey) {
			sorted = append(sorted, items[i])
		}
		return sorted, nil
	case len(items) == 0:
		return nil, nil
	case name == "min":
		return items[slices.MinFunc(places, byKey)], nil
	}
	return items[slices.MaxFunc(places, byKey)], nil
}

// floated converts an int, or those in a list.
func floated(v any) any {
	switch v := v.(type) {
	case int:
		return float64(v)
	case []any:
		list := make([]any, len(v))
		for i, item := range v {
			list[i] = floated(item)
		}
		return list
	}
	return v
}

func hasFloat(v any) bool {
	items, _ := v.([]any)
	_, isFloat := v.(float64)
	return isFloat || slices.ContainsFunc(items, hasFloat)
}

func wholeAsInt(v any) (any, error) {
	switch x, isFloat := v.(float64); {
	case !isFloat || x != math.Trunc(x):
		return v, nil
	case math.Abs(x) >= 1<<53:
		return nil, errors.New("json_query: the result is too large to compute exactly")
	default:
		return int(x), nil
	}
}
