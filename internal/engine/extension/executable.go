package extension

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/process"
	"github.com/brine-fleet/brine/internal/lang/data"
)

const (
	maxVariable = 32 << 10 // a longer argument is only on standard input
	maxDetail   = 2 << 10  // of standard error, in an Error
)

// runExecutable starts the program with the function's name as its argument, and the rest of the
// request on standard input. What it prints is the value.
func (c *call) runExecutable(ctx context.Context) (fn.Result, error) {
	command, err := c.command(ctx)
	if err != nil {
		return fn.Result{}, err
	}
	if err := c.host.track(); err != nil {
		return fn.Result{}, err
	}
	defer c.host.processes.Done()
	ran, err := process.Run(ctx, command)
	if err != nil {
		return fn.Result{}, err
	}

	var value data.Value
	printed := len(bytes.TrimSpace(ran.Stdout)) > 0
	if printed {
		value, err = data.ParseJSON(ran.Stdout)
	}
	// Only a function has a retcode with which to show a value and a failure together.
	isFunction := c.attribute != ""
	_, isMap := value.(*data.Map)
	switch {
	case ran.ExitCode < 0 || (ran.ExitCode > 0 && (!isFunction || !printed || err != nil)):
		return fn.Result{}, c.exited(ran)
	case err != nil:
		return fn.Result{}, fmt.Errorf("its output is not JSON: %w", err)
	case c.describe:
		return c.describeExecutable(value)
	case !isFunction && printed && !isMap:
		return fn.Result{}, fmt.Errorf("it printed a %s, want a JSON object", data.TypeName(value))
	}
	return fn.Result{Value: value, Retcode: ran.ExitCode}, nil
}

func (c *call) command(ctx context.Context) (process.Command, error) {
	id := c.env.Opts().Value("id")
	words, err := commandLine(c.path)
	if err != nil {
		return process.Command{}, err
	}
	command := process.Command{Args: words, Env: os.Environ(), Tethered: true}
	if c.describe {
		return command, nil
	}
	if c.attribute != "" {
		command.Args = append(command.Args, c.attribute)
	}

	// Variables spare a shell script the JSON. Unlike a command line, other users cannot read them.
	export := func(name string, v data.Value) {
		value, isText := v.(string)
		if !isText {
			encoded, _ := data.JSON(v, data.JSONOptions{}) // The request fails below if this does.
			value = string(encoded)
		}
		if len(value) <= maxVariable && !strings.Contains(value, "\x00") && !strings.ContainsAny(name, "=\x00") {
			command.Env = append(command.Env, "BRINE_"+name+"="+value)
		}
	}
	export("ID", id)
	test := data.Truthy(c.env.Opts().Value("test"))
	export("TEST", test)
	for i, v := range c.args.Positional {
		export(fmt.Sprint("ARG_", i+1), v)
	}
	for name, v := range c.args.Keyword.All() {
		export("ARG_"+data.Str(name), v)
	}

	// A minion whose pillar is broken must still run the module that may repair it.
	var pillar data.Value
	if seen, err := c.seenPillar(ctx); err == nil {
		pillar = cmp.Or(seen, &data.Map{})
	}
	request, err := data.JSON(data.MapOf(
		"id", id, "test", test, "args", &data.List{Items: c.args.Positional}, "kwargs", c.args.Keyword.Copy(),
		"grains", c.env.Grains().Copy(), "pillar", pillar), data.JSONOptions{})
	command.Stdin = fmt.Appendln(request)
	return command, err
}

// describeExecutable takes a list of function names, or a map from each to its documentation.
func (c *call) describeExecutable(printed data.Value) (fn.Result, error) {
	docs, isMap := printed.(*data.Map)
	names, isList := data.Items(printed)
	if isMap {
		names = docs.Keys()
	} else if !isList {
		return fn.Result{}, errors.New(`run with no argument, it must print its functions, as in ["status", "reload"]`)
	}
	descriptions := &data.List{}
	for _, item := range names {
		name := data.Str(item)
		descriptions.Items = append(descriptions.Items,
			data.MapOf("name", c.name+"."+name, "attribute", name, "doc", docs.Value(name), "rest", "args", "keyword", "kwargs"))
	}
	return fn.Result{Value: descriptions}, nil
}

// exited reports a process that ended without an answer.
func (c *call) exited(ran process.Result) *Error {
	cause := fmt.Errorf("exited with code %d", ran.ExitCode)
	if ran.ExitCode < 0 {
		cause = fmt.Errorf("was killed by signal %d", -ran.ExitCode)
	}
	failure := c.broke(cause)
	failure.Detail = string(bytes.TrimSpace(ran.Stderr[max(0, len(ran.Stderr)-maxDetail):]))
	return failure
}
