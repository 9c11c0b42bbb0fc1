package extension

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// A load that hung or crashed is not tried again for this long.
const retryAfter = time.Minute

// exports are what loading an extension gave.
type exports struct {
	functions map[string]*fn.Function
	failure   *Error    // why it has none
	expires   time.Time // zero for never
}

// An origin tells where the code of a custom function is.
type origin struct {
	*extension
	attribute string // its name in the file
}

// An overlay is the fn.Overlay of one kind of extension.
type overlay struct {
	host *Host
	kind string
}

func (o overlay) Find(ctx context.Context, env fn.Env, name string, overriding bool) (*fn.Function, error) {
	all := o.host.current(o.kind)
	if len(all) == 0 {
		return nil, nil
	}
	module, _, _ := strings.Cut(name, ".")
	var reason error
	for _, e := range claimants(all, module) {
		loaded := o.host.load(ctx, env, e)
		if f := loaded.functions[name]; f != nil {
			return f, nil
		}
		if reason == nil && loaded.failure != nil {
			reason = loaded.failure
		}
	}
	if overriding || len(chainOf(ctx).loading) > 0 {
		return nil, reason
	}
	for _, e := range all {
		if e.claims().virtual && !e.isNamed(module) {
			if f := o.host.load(ctx, env, e).functions[name]; f != nil {
				return f, nil
			}
		}
	}
	return nil, reason
}

func (o overlay) Names(ctx context.Context, env fn.Env, module string) []string {
	all := o.host.current(o.kind)
	if module != "" {
		all = claimants(all, module)
	}
	var names []string
	for _, e := range all {
		names = slices.AppendSeq(names, maps.Keys(o.host.load(ctx, env, e).functions))
	}
	return names
}

func (e *extension) isNamed(module string) bool {
	return e.name == module || slices.Contains(e.claims().names, module)
}

// claimants returns the extensions that say they are a module, starting with the file of that name.
func claimants(all []*extension, module string) []*extension {
	var found []*extension
	for _, e := range all {
		if e.name == module {
			found = slices.Insert(found, 0, e)
		} else if e.isNamed(module) {
			found = append(found, e)
		}
	}
	return found
}

// load asks an extension for its functions, unless the answer is known. Callers that race both
// ask: waiting for one another could deadlock, since a __virtual__ may call other modules.
func (h *Host) load(ctx context.Context, env fn.Env, e *extension) *exports {
	known := e.exports.Load()
	if known != nil && (known.expires.IsZero() || time.Now().Before(known.expires)) {
		return known
	}
	if !e.python && (e.kind == grains || e.kind == pillars) {
		// Such an executable is one function, and is not asked.
		return e.keep(h.define(e, data.ListOf(data.MapOf("name", e.name+"."+soleFunction(e.kind)))))
	}
	if slices.Contains(chainOf(ctx).loading, e) {
		return &exports{}
	}
	c := &call{origin: origin{extension: e}, host: h, env: env, describe: true}
	if env == nil {
		c.env = bareEnv{h, h.grains.Load()}
	}
	answer, err := c.run(ctx, limit{h.cfg.ExtensionLoadTimeout, "extension_load_timeout"})
	loaded := h.define(e, answer.Value)
	if failure, ok := errors.AsType[*Error](err); ok {
		loaded.failure = failure
		if failure.class == broken {
			loaded.expires = time.Now().Add(retryAfter)
		}
		if failure.class != declined && e.kind != grains && ctx.Err() == nil {
			h.log.Warn("cannot load an extension", "error", failure.Brief())
		}
	}
	// An answer that rests on the caller's grains does not hold for a caller with others.
	if ctx.Err() != nil || (c.readEnv && (env == nil || e.kind == grains || h.servesMany())) {
		return loaded
	}
	return e.keep(loaded)
}

func (e *extension) keep(loaded *exports) *exports {
	e.exports.Store(loaded)
	return loaded
}

func soleFunction(kind string) string {
	if kind == pillars {
		return "ext_pillar"
	}
	return "grains"
}

// define makes functions of a list of descriptions.
func (h *Host) define(e *extension, descriptions data.Value) *exports {
	loaded := &exports{functions: map[string]*fn.Function{}}
	items, _ := data.Items(descriptions)
	for _, item := range items {
		about, _ := item.(*data.Map)
		source, outputter := origin{e, text(about, "attribute")}, text(about, "outputter")
		d := fn.Definition{
			Name: text(about, "name"), Doc: text(about, "doc"), Origin: source,
			Params: params(about), Rest: text(about, "rest"), Keyword: text(about, "keyword"),
		}
		d.Run = func(ctx context.Context, env fn.Env, args fn.Args) (data.Value, error) {
			result, err := (&call{origin: source, host: h, env: env, args: args}).run(ctx, limit{})
			if failure, ok := errors.AsType[*Error](err); ok && failure.class == misused {
				return nil, &fn.ArgumentError{Function: loaded.functions[d.Name], Cause: errors.New(failure.Detail)}
			}
			result.Outputter = outputter
			return result, err
		}
		loaded.functions[d.Name] = fn.Define(d)
	}
	return loaded
}

func params(about *data.Map) []fn.Param {
	items, _ := data.Items(about.Value("params"))
	all := make([]fn.Param, len(items))
	for i, item := range items {
		p, _ := item.(*data.Map)
		all[i] = fn.Param{
			Name: text(p, "name"), Default: p.Value("default"),
			Required: !p.Has("default"), KeywordOnly: data.Truthy(p.Value("keyword_only")),
		}
	}
	return all
}

// text returns the string under key, or "".
func text(m *data.Map, key string) string {
	s, _ := m.Value(key).(string)
	return s
}
