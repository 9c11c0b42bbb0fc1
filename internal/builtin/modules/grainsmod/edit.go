package grainsmod

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/modules/random"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// An edit is what a function decided after it looked at the grains.
type edit struct {
	changes     *data.Map // top-level grains to store; nil to leave the file alone
	destructive bool      // a None in changes removes the grain
	result      data.Value
}

var errNoChange = errors.New("nothing to change")

// apply looks and writes in one step, so that two jobs cannot lose each other's change.
// Decide gets its own copy of the grains.
func apply(ctx context.Context, env fn.Env, decide func(grains *data.Map) (edit, error)) (data.Value, error) {
	var e edit
	err := env.EditGrains(ctx, func() (_ fn.GrainsEdit, err error) {
		if e, err = decide(env.Grains().Clone()); err != nil {
			return fn.GrainsEdit{}, err
		}
		return e.toStore()
	})
	if err != nil && !errors.Is(err, errNoChange) {
		return nil, err
	}
	return e.result, nil
}

func (e edit) toStore() (fn.GrainsEdit, error) {
	stored := fn.GrainsEdit{Set: &data.Map{}}
	if e.changes.Len() == 0 {
		return stored, errNoChange
	}
	if e.changes.Has("id") {
		return stored, errors.New("the id grain comes from the minion's key and cannot be changed; set id in the minion configuration")
	}
	for key, value := range e.changes.All() {
		if value == nil && e.destructive {
			stored.Remove = append(stored.Remove, key)
		} else {
			stored.Set.Set(key, data.Clone(value))
		}
	}
	return stored, nil
}

type storeArgs struct {
	Destructive   bool `arg:"destructive" doc:"a value of None removes the grain"`
	RefreshPillar bool `arg:"refresh_pillar" default:"true" doc:"ignored: pillar always follows grains"`
}

type setvalsArgs struct {
	Grains *data.Map `arg:"grains,required" doc:"names and values"`
	storeArgs
}

func setvals(ctx context.Context, env fn.Env, a setvalsArgs) (data.Value, error) {
	return apply(ctx, env, func(*data.Map) (edit, error) { return edit{a.Grains, a.Destructive, a.Grains}, nil })
}

type setvalArgs struct {
	Key string     `arg:"key,required" doc:"the grain's name, taken literally"`
	Val data.Value `arg:"val,required" doc:"its value"`
	storeArgs
}

func setval(ctx context.Context, env fn.Env, a setvalArgs) (data.Value, error) {
	return setvals(ctx, env, setvalsArgs{data.MapOf(a.Key, a.Val), a.storeArgs})
}

type appendArgs struct {
	keyArgs
	Val       data.Value `arg:"val,required" doc:"the value to add, or a list of them"`
	Convert   bool       `arg:"convert" doc:"first make a list of a grain that is not one"`
	Delimiter string     `arg:"delimiter" default:":" doc:"separates the parts of key"`
}

func appendTo(ctx context.Context, env fn.Env, a appendArgs) (data.Value, error) {
	return apply(ctx, env, func(grains *data.Map) (edit, error) {
		old := lookup(grains, a.Key, a.Delimiter, &data.List{})
		list, isList := old.(*data.List)
		switch {
		case isList:
		case !a.Convert:
			return edit{result: notAList(a.Key)}, nil
		case old == nil:
			list = &data.List{}
		default:
			list = data.ListOf(old)
		}
		if data.Contains(list.Items, a.Val) {
			return edit{result: fmt.Sprintf("The val %s was already in the list %s", data.Str(a.Val), a.Key)}, nil
		}
		if several, ok := a.Val.(*data.List); ok {
			list.Items = append(list.Items, several.Items...)
		} else {
			list.Items = append(list.Items, a.Val)
		}
		return replace(grains, a.Key, a.Delimiter, list)
	})
}

type removeArgs struct {
	keyArgs
	Val       data.Value `arg:"val,required" doc:"the value to remove"`
	Delimiter string     `arg:"delimiter" default:":" doc:"separates the parts of key"`
}

func remove(ctx context.Context, env fn.Env, a removeArgs) (data.Value, error) {
	return apply(ctx, env, func(grains *data.Map) (edit, error) {
		list, isList := lookup(grains, a.Key, a.Delimiter, &data.List{}).(*data.List)
		if !isList {
			return edit{result: notAList(a.Key)}, nil
		}
		i := slices.IndexFunc(list.Items, func(item data.Value) bool { return data.Equal(item, a.Val) })
		if i < 0 {
			return edit{result: fmt.Sprintf("The val %s was not in the list %s", data.Str(a.Val), a.Key)}, nil
		}
		list.Items = slices.Delete(list.Items, i, i+1)
		return replace(grains, a.Key, a.Delimiter, list)
	})
}

func notAList(key string) string { return fmt.Sprintf("The key %s is not a valid list", key) }

// replace is the edit that puts value at key, with the changed top-level grain as its result.
func replace(grains *data.Map, key, delimiter string, value data.Value) (edit, error) {
	changes, conflict := nest(grains, setArgs{keyArgs: keyArgs{key}, Val: value, Delimiter: delimiter})
	if conflict != nil {
		return edit{}, fmt.Errorf("cannot set %s: %s is neither a map nor a list", key, conflict.parent)
	}
	return edit{changes: changes, result: changes}, nil
}

type setArgs struct {
	keyArgs
	Val         data.Value `arg:"val" default:"''" doc:"its value"`
	Force       bool       `arg:"force" doc:"overwrite a list or map, or a plain value that is in the way"`
	Destructive bool       `arg:"destructive" doc:"a value of None removes the grain"`
	Delimiter   string     `arg:"delimiter" default:":" doc:"separates the parts of key"`
}

func set(ctx context.Context, env fn.Env, a setArgs) (data.Value, error) {
	return apply(ctx, env, func(grains *data.Map) (edit, error) {
		old, exists := data.Lookup(grains, a.Key, a.Delimiter)
		guarded := old != nil && !a.Force
		switch {
		case exists && data.Equal(old, a.Val) && (a.Val != nil || !a.Destructive):
			return edit{result: report("Grain is already set", &data.Map{}, true)}, nil
		case guarded && isCollection(old):
			return refusal("The key '%s' exists but is a dict or a list.", a.Key), nil
		case guarded && isCollection(a.Val):
			return refusal("The key '%s' exists and the given value is a dict or a list.", a.Key), nil
		}
		changes, c := nest(grains, a)
		if c != nil {
			return refusal("The key '%s' value is '%s', which is different from the provided key '%s'.",
				c.parent, data.Str(c.value), c.child), nil
		}
		return edit{changes, a.Destructive, report("", changes, true)}, nil
	})
}

func report(comment string, changes *data.Map, ok bool) *data.Map {
	return data.MapOf("comment", comment, "changes", changes, "result", ok)
}

func refusal(format string, args ...any) edit {
	comment := fmt.Sprintf(format, args...) + " Use 'force=True' to overwrite."
	return edit{result: fn.Result{Value: report(comment, &data.Map{}, false), Retcode: 1}}
}

func isCollection(v data.Value) bool {
	switch v.(type) {
	case *data.Map, *data.List:
		return true
	}
	return false
}

// A conflict is a plain value found where a path needs to go on.
type conflict struct {
	parent, child string
	value         data.Value
}

// nest works from the end of the key up, and returns the top-level grain that holds the new value.
func nest(grains *data.Map, a setArgs) (*data.Map, *conflict) {
	key, value := a.Key, a.Val
	for a.Delimiter != "" && strings.Contains(key, a.Delimiter) {
		cut := strings.LastIndex(key, a.Delimiter)
		child := key[cut+len(a.Delimiter):]
		key = key[:cut]
		parent := lookup(grains, key, a.Delimiter, &data.Map{})
		switch holder := parent.(type) {
		case *data.Map:
			if value == nil && a.Destructive {
				holder.Delete(child)
			} else {
				holder.Set(child, value)
			}
		case *data.List:
			setInList(holder, child, value)
		default:
			if !a.Force && !data.Equal(parent, child) {
				return nil, &conflict{key, child, parent}
			}
			parent = data.MapOf(child, value)
		}
		value = parent
	}
	return data.MapOf(key, value), nil
}

// setInList changes the members that are key or have it, else the one that key numbers.
// Failing those, it adds one.
func setInList(list *data.List, key string, value data.Value) {
	found := false
	for i, item := range list.Items {
		if m, ok := item.(*data.Map); ok && m.Has(key) {
			m.Set(key, value)
			found = true
		} else if data.Equal(item, key) {
			list.Items[i], found = data.MapOf(key, value), true
		}
	}
	if found {
		return
	}
	if i, err := strconv.Atoi(key); err == nil && -len(list.Items) <= i && i < len(list.Items) {
		list.Items[(i+len(list.Items))%len(list.Items)] = value
		return
	}
	list.Items = append(list.Items, data.MapOf(key, value))
}

type delvalArgs struct {
	keyArgs
	Destructive bool `arg:"destructive" doc:"remove the key too"`
	Force       bool `arg:"force" doc:"do it even to a list or map"`
}

func delval(ctx context.Context, env fn.Env, a delvalArgs) (data.Value, error) {
	return set(ctx, env, setArgs{keyArgs: a.keyArgs, Force: a.Force, Destructive: a.Destructive, Delimiter: ":"})
}

type delkeyArgs struct {
	keyArgs
	Force bool `arg:"force" doc:"do it even to a list or map"`
}

func delkey(ctx context.Context, env fn.Env, a delkeyArgs) (data.Value, error) {
	return delval(ctx, env, delvalArgs{a.keyArgs, true, a.Force})
}

type hashArgs struct {
	Name   string `arg:"name,required" doc:"path to the grain"`
	Length int    `arg:"length" default:"8" doc:"how many characters to draw"`
	Chars  string `arg:"chars" default:"abcdefghijklmnopqrstuvwxyz0123456789!@#$%^&*(-_=+)" doc:"the characters to draw from"`
}

// maxHashLength keeps a slip from filling the roster: grains travel to the master whole.
const maxHashLength = 4096

func getOrSetHash(ctx context.Context, env fn.Env, a hashArgs) (data.Value, error) {
	if a.Length < 1 || a.Length > maxHashLength || a.Chars == "" {
		return nil, fmt.Errorf("want a length from 1 to %d, and at least one character in chars", maxHashLength)
	}
	return apply(ctx, env, func(grains *data.Map) (edit, error) {
		if old := lookup(grains, a.Name, ":", nil); old != nil {
			return edit{result: old}, nil
		}
		text := random.Text([]rune(a.Chars), a.Length)
		e, err := replace(grains, a.Name, ":", text)
		e.result = text
		return e, err
	})
}
