package extension

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// A runMark stands for one state run. It has a size so that each has an address of its own.
type runMark struct{ _ byte }

func inStateRun(ctx context.Context) bool { return state.Current(ctx).Low != nil }

// job returns what stays the same while __context__ should last. Each state of a run has its own Env.
func (c *call) job(ctx context.Context) any {
	if inStateRun(ctx) {
		return state.Shared[runMark](ctx)
	}
	return c.env
}

// umaskOf returns the umask of "self" or "thread-self", or nil if the system does not tell.
func umaskOf(task string) data.Value {
	status, _ := os.ReadFile("/proc/" + task + "/status")
	_, rest, _ := strings.Cut(string(status), "\nUmask:\t")
	digits, _, _ := strings.Cut(rest, "\n")
	if mask, err := strconv.ParseUint(digits, 8, 12); err == nil {
		return int(mask)
	}
	return nil
}

// invokeState serves __states__. It heeds the caller's own __opts__['test'], which states set to
// try one another out.
func (c *call) invokeState(ctx context.Context, question *data.Map) (data.Value, error) {
	name := text(question, "name")
	f, err := c.host.states.Load().Lookup(ctx, c.env, name)
	if err != nil {
		return nil, err
	}
	keyword, _ := question.Value("kwargs").(*data.Map)
	args := keyword.Copy()
	positional, _ := data.Items(question.Value("args"))
	for i, value := range positional {
		parameter := "name"
		if params := f.Params(); i < len(params) && !params[i].KeywordOnly {
			parameter = params[i].Name
		} else if i > 0 {
			return nil, &fn.ArgumentError{Function: f, Cause: fmt.Errorf("it takes %d by position, and got %d", i, len(positional))}
		}
		if args.Has(parameter) {
			return nil, &fn.ArgumentError{Function: f, Cause: fmt.Errorf("argument %q is given twice", parameter)}
		}
		args.Set(parameter, value)
	}
	env := c.env
	if test := question.Value("test"); test != nil {
		opts := env.Opts().Copy()
		opts.Set("test", test)
		env = withOpts{env, opts}
	}
	return state.Invoke(ctx, env, name, args), nil
}

type withOpts struct {
	fn.Env
	opts *data.Map
}

func (e withOpts) Opts() *data.Map { return e.opts }
