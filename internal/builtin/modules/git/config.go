package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/usertool"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

func registerConfig(r *fn.Registry) {
	fn.Add(r, "git.config_get", "Return the value of a key, or None.", configGet)
	fn.Add(r, "git.config_get_regexp", "Return the keys that match a pattern, each with a list of its values.", configGetRegexp)
	fn.Add(r, "git.config_get_regex", "Another name for git.config_get_regexp.", configGetRegexp)
	fn.Add(r, "git.config_set", "Set a key, and return a list of its values.", configSet)
	fn.Add(r, "git.config_unset", "Remove a key, or some of its values.", configUnset)
}

// A Config is the configuration file of a repository, or the global one of its user.
type Config struct {
	Repo   Repo
	Global bool
}

// OpenConfig returns the configuration of the repository in dir, or the user's global one.
func (u Runner) OpenConfig(ctx context.Context, dir string, global bool) (Config, error) {
	if dir == "" && !global {
		return Config{}, errors.New("name a repository, or set global to True")
	}
	repo, err := u.Open(ctx, dir)
	return Config{repo, global}, err
}

func (c Config) command(action string, operands ...string) []string {
	scope := "--local"
	if c.Global {
		scope = "--global"
	}
	return append([]string{"config", scope, action, "--"}, operands...)
}

func (c Config) change(ctx context.Context, action string, operands ...string) error {
	_, err := c.Repo.Run(ctx, c.command(action, operands...)...)
	return err
}

func (c Config) read(ctx context.Context, action string, operands ...string) ([]string, error) {
	out, found, err := c.Repo.ask(ctx, slices.Insert(c.command(action, operands...), 1, "--null")...)
	if !found {
		return nil, err
	}
	return strings.Split(strings.TrimSuffix(out, "\x00"), "\x00"), nil
}

// Get returns the values of a key.
func (c Config) Get(ctx context.Context, key string) ([]string, error) {
	return c.read(ctx, "--get-all", key)
}

// Search returns the keys that match keyPattern, each with a list of its values that match valuePattern.
func (c Config) Search(ctx context.Context, keyPattern, valuePattern string) (*data.Map, error) {
	entries, err := c.read(ctx, "--get-regexp", keyPattern, valuePattern)
	found := &data.Map{}
	for _, entry := range entries {
		key, value, _ := strings.Cut(entry, "\n")
		appendTo(found, key, value)
	}
	return found, err
}

// Set gives a key these values and no others.
func (c Config) Set(ctx context.Context, key string, values ...string) error {
	if len(values) == 0 {
		if old, err := c.Get(ctx, key); len(old) == 0 {
			return err
		}
		return c.Unset(ctx, key, "")
	}
	action := "--replace-all"
	for _, value := range values {
		if err := c.change(ctx, action, key, value); err != nil {
			return err
		}
		action = "--add"
	}
	return nil
}

// Unset removes the values of a key that match valuePattern. There must be one.
func (c Config) Unset(ctx context.Context, key, valuePattern string) error {
	return c.change(ctx, "--unset-all", key, valuePattern)
}

// Values holds the arguments that give a key its values.
type Values struct {
	Value    *string    `arg:"value" doc:"the key's one value"`
	Multivar data.Value `arg:"multivar" doc:"its several values, as a list or with commas"`
}

// List returns the values.
func (v Values) List() ([]string, error) {
	items, isList := data.Items(v.Multivar)
	switch {
	case (v.Value == nil) == (v.Multivar == nil):
		return nil, errors.New("give one of 'value' and 'multivar'")
	case v.Value != nil:
		return []string{*v.Value}, nil
	case !isList:
		return strings.Split(data.Str(v.Multivar), ","), nil
	}
	values := make([]string, len(items)) // An empty one counts: it resets a list such as credential.helper.
	for i, item := range items {
		values[i] = data.Str(item)
	}
	return values, nil
}

type keyArg struct {
	Key string `arg:"key,required" doc:"the key, such as user.name"`
}

type scopeArgs struct {
	Cwd string `arg:"cwd" doc:"path of the repository; required unless global is set"`
	callArgs
	Global bool `arg:"global,keyword" doc:"use the user's global configuration"`
}

type configGetArgs struct {
	keyArg
	scopeArgs
	All bool `arg:"all,keyword" doc:"return a list of all its values, not the last"`
}

func configGet(ctx context.Context, _ fn.Env, a configGetArgs) (data.Value, error) {
	config, err := a.OpenConfig(ctx, a.Cwd, a.Global)
	if err != nil {
		return nil, err
	}
	switch values, err := config.Get(ctx, a.Key); {
	case len(values) == 0:
		return nil, err
	case a.All:
		return data.ListOf(values...), nil
	default:
		return values[len(values)-1], nil
	}
}

type configSearchArgs struct {
	keyArg
	ValueRegex string `arg:"value_regex" doc:"only the values that match this"`
	scopeArgs
}

func configGetRegexp(ctx context.Context, _ fn.Env, a configSearchArgs) (data.Value, error) {
	config, err := a.OpenConfig(ctx, a.Cwd, a.Global)
	if err != nil {
		return nil, err
	}
	return config.Search(ctx, a.Key, a.ValueRegex)
}

type configSetArgs struct {
	keyArg
	Values
	scopeArgs
	Add bool `arg:"add,keyword" doc:"keep the key's other values"`
}

func configSet(ctx context.Context, env fn.Env, a configSetArgs) (data.Value, error) {
	values, valuesErr := a.List()
	config, err := a.OpenConfig(ctx, a.Cwd, a.Global)
	if err = cmp.Or(valuesErr, err); err != nil {
		return nil, err
	}
	if a.Add && a.Value != nil {
		err = config.change(ctx, "--add", a.Key, *a.Value)
	} else {
		err = config.Set(ctx, a.Key, values...)
	}
	if err != nil {
		return nil, err
	}
	return configGet(ctx, env, configGetArgs{a.keyArg, a.scopeArgs, true})
}

type configUnsetArgs struct {
	configSearchArgs
	All bool `arg:"all,keyword" doc:"allow more than one value to go"`
}

func configUnset(ctx context.Context, _ fn.Env, a configUnsetArgs) (data.Value, error) {
	config, err := a.OpenConfig(ctx, a.Cwd, a.Global)
	if err != nil {
		return nil, err
	}
	switch values, err := config.read(ctx, "--get-all", a.Key, a.ValueRegex); {
	case err != nil:
		return nil, err
	case len(values) == 0:
		return nil, fmt.Errorf("key '%s' has no such value", usertool.Redact(a.Key))
	case len(values) > 1 && !a.All:
		return nil, fmt.Errorf("key '%s' has several such values; add all=True to remove them all", usertool.Redact(a.Key))
	}
	return true, config.Unset(ctx, a.Key, a.ValueRegex)
}
