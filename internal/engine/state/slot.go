package state

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

const slotPrefix = "__slot__:"

// fillSlots replaces each slot among args by what its function returns now. As in Salt, a slot is
// an argument, a member of one, or a value of a map in a list. What args holds is not changed.
func fillSlots(ctx context.Context, env fn.Env, args *data.Map) error {
	for i := range args.Len() {
		name, value := args.Entry(i)
		if !hasSlot(value, 2) {
			continue
		}
		filled, err := fill(ctx, env, data.Clone(value), 2)
		if err != nil {
			return fmt.Errorf("the slot in '%s': %w", data.Str(name), err)
		}
		args.SetEntry(i, filled)
	}
	return nil
}

func hasSlot(v data.Value, depth int) bool {
	switch v := v.(type) {
	case string:
		return strings.HasPrefix(v, slotPrefix)
	case *data.List:
		for _, item := range v.Items {
			if depth == 2 && hasSlot(item, 1) {
				return true
			}
		}
	case *data.Map:
		for _, value := range v.All() {
			if depth > 0 && hasSlot(value, 0) {
				return true
			}
		}
	}
	return false
}

func fill(ctx context.Context, env fn.Env, v data.Value, depth int) (_ data.Value, err error) {
	if !hasSlot(v, depth) {
		return v, nil
	}
	switch v := v.(type) {
	case *data.List:
		for i := 0; i < len(v.Items) && err == nil; i++ {
			v.Items[i], err = fill(ctx, env, v.Items[i], 1)
		}
	case *data.Map:
		for i := 0; i < v.Len() && err == nil; i++ {
			_, value := v.Entry(i)
			value, err = fill(ctx, env, value, 0)
			v.SetEntry(i, value)
		}
	case string:
		return evaluateSlot(ctx, env, v)
	}
	return v, err
}

// evaluateSlot takes __slot__:salt:function(arguments).path ~ suffix.
func evaluateSlot(ctx context.Context, env fn.Env, slot string) (data.Value, error) {
	text, ok := strings.CutPrefix(slot, slotPrefix+"salt:")
	name, text, opened := strings.Cut(text, "(")
	args, rest, closed := slotArguments(text)
	if !ok || !opened || !closed {
		return nil, errors.New("want __slot__:salt:module.function(arguments)")
	}
	result, err := env.Functions().CallNested(ctx, env, strings.TrimSpace(name), args)
	if err != nil {
		return nil, err
	}
	path, suffix, _ := strings.Cut(rest, "~")
	if path, ok := strings.CutPrefix(strings.TrimSpace(path), "."); ok {
		result.Value, _ = data.Lookup(result.Value, path, ".")
	}
	if text, ok := result.Value.(string); ok {
		return text + strings.TrimSpace(suffix), nil
	}
	return result.Value, nil
}

// slotArguments reads up to the closing bracket. As in Salt, every argument is text, and spaces count only in quotes.
func slotArguments(text string) (args fn.Args, rest string, closed bool) {
	args.Keyword = &data.Map{}
	var key string
	var word []byte
	var quote byte
	depth := 0
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\' && i+1 < len(text) && (quote == 0 || text[i+1] == quote || text[i+1] == c):
			i++
			word = append(word, text[i])
		case quote != 0 && c == quote:
			quote = 0
		case quote != 0:
			word = append(word, c)
		case c == '"' || c == '\'':
			quote = c
		case c == ' ' || c == '\t' || c == '\n':
		case depth == 0 && c == '=' && key == "":
			key, word = string(word), nil
		case depth == 0 && (c == ',' || c == ')'):
			if key != "" {
				args.Keyword.Set(key, string(word))
			} else if len(word) > 0 {
				args.Positional = append(args.Positional, string(word))
			}
			if key, word = "", nil; c == ')' {
				return args, text[i+1:], true
			}
		default:
			depth += strings.Count("([{", string(c)) - strings.Count(")]}", string(c))
			word = append(word, c)
		}
	}
	return args, "", false
}
