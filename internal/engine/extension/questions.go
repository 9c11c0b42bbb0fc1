package extension

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/yaml"
)

// Python's levels of logging are 10 for debug, 20 for info, and so on; slog's are -4, 0, and so on.
func slogLevel(python int) slog.Level { return slog.Level((python - 20) * 4 / 10) }

// pythonLogLevel returns the lowest level that is worth sending.
func (h *Host) pythonLogLevel(ctx context.Context) int {
	level := 10
	for level <= 50 && !h.log.Enabled(ctx, slogLevel(level)) {
		level += 10
	}
	return level
}

// takeNote handles a message that needs no reply: a log record, or what a runner printed.
func (c *call) takeNote(ctx context.Context, note *data.Map) {
	if level, ok := note.Value("level").(int); ok {
		c.host.log.Log(ctx, min(slogLevel(level), slog.LevelError), text(note, "note"), "extension", "_"+c.kind+"/"+c.name)
	} else {
		c.env.Notify(text(note, "note"))
	}
}

// reply answers a worker's question.
func (c *call) reply(ctx context.Context, question *data.Map) *data.Map {
	c.readEnv = true
	result, err := c.answer(ctx, question)
	if err != nil {
		_, isMisuse := errors.AsType[*fn.ArgumentError](err)
		return data.MapOf("error", err.Error(), "misused", isMisuse)
	}
	return data.MapOf("value", result.Value, "retcode", result.Retcode)
}

func (c *call) answer(ctx context.Context, question *data.Map) (result fn.Result, err error) {
	switch topic := text(question, "ask"); topic {
	case "opts":
		result.Value = c.env.Opts()
	case "grains":
		result.Value = c.env.Grains()
	case "pillar":
		result.Value, err = c.seenPillar(ctx)
	case "names":
		result.Value = data.ListOf(c.env.Functions().List(ctx, c.env)...)
	case "find":
		result.Value = c.locate(ctx, c.env.Functions(), text(question, "name"))
	case "state_names":
		result.Value = data.ListOf(c.host.states.Load().List(ctx, c.env)...)
	case "state_find":
		result.Value = c.locate(ctx, c.host.states.Load(), text(question, "name"))
	case "state_call":
		result.Value, err = c.invokeState(ctx, question)
	case "call":
		return c.callBack(ctx, c.env.Functions(), question)
	case "call_builtin":
		return c.callBack(ctx, c.host.builtin.Load(), question)
	case "load_yaml":
		result.Value, err = yaml.Load([]byte(text(question, "text")))
	case "dump_yaml":
		flow, _ := question.Value("flow").(int)
		indent, _ := question.Value("indent").(int)
		width, _ := question.Value("width").(int)
		result.Value, err = yaml.Dump(question.Value("value"), yaml.DumpOptions{Flow: yaml.Flow(flow), Indent: indent, Width: width})
	default:
		err = fmt.Errorf("unknown question %q", topic)
	}
	return result, err
}

// locate tells whether a function exists. For one in Python it tells where, and the worker calls it
// directly: objects and exceptions then pass between custom modules, as they do in Salt.
func (c *call) locate(ctx context.Context, functions *fn.Registry, name string) data.Value {
	f, _ := functions.Lookup(ctx, c.env, name)
	if f == nil {
		return false
	}
	if o, ok := f.Origin.(origin); ok && o.python {
		return data.MapOf("kind", o.kind, "name", o.name, "path", o.path, "attribute", o.attribute)
	}
	return true
}

func (c *call) callBack(ctx context.Context, functions *fn.Registry, question *data.Map) (fn.Result, error) {
	name := text(question, "name")
	positional, _ := data.Items(question.Value("args"))
	keyword, _ := question.Value("kwargs").(*data.Map)
	args := fn.Args{Positional: positional, Keyword: keyword.Copy()}
	return functions.CallNested(ctx, c.env, name, args)
}
