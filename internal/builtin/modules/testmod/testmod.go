// Package testmod is the test module: functions that show whether a minion works, and how
// arguments reach it.
package testmod

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/version"
)

// Register adds the test functions.
func Register(r *fn.Registry) {
	fn.Add(r, "test.ping", "Return True, to show that the minion answers.", always(true))
	fn.Add(r, "test.true", "Return True.", always(true))
	fn.Add(r, "test.false", "Return False.", always(false))
	fn.Add(r, "test.echo", "Return the given text.", echo)
	fn.Add(r, "test.outputter", "Return the given data, to try an outputter on it.", outputter)
	fn.Add(r, "test.sleep", "Wait, then return True.", sleep)
	fn.Add(r, "test.rand_sleep", "Wait a random number of seconds, then return True.", randSleep)

	fn.Add(r, "test.version", "Return the Salt release that Brine behaves as.", always(version.Salt))
	fn.Add(r, "test.versions_information", "Return the versions of Brine and its parts.", versionsInformation)
	fn.Add(r, "test.versions_report", "Return the versions of Brine and its parts, as text.", versionsReport)
	fn.Add(r, "test.versions", "Another name for test.versions_report.", versionsReport)
	fn.Add(r, "test.providers", "Return each module, under the name of the one of Salt's that it stands for here.", providers)
	fn.Add(r, "test.provider", "Return the name of the module of Salt's that a module stands for here.", provider)

	fn.Add(r, "test.arg", "Return the arguments as they arrived.", arg)
	fn.Add(r, "test.arg_clean", "Return the arguments, without names that start with __.", argClean)
	fn.Add(r, "test.arg_repr", "Return the arguments in Python's notation.", argRepr)
	fn.Add(r, "test.arg_type", "Return the types of the arguments.", argType)
	fn.Add(r, "test.kwarg", "Return the arguments that were given by name.", kwarg)

	fn.Add(r, "test.get_opts", "Return the minion's configuration.", getOpts)
	fn.Add(r, "test.opts_pkg", "Return the minion's configuration, with all its grains.", optsPkg)
	fn.Add(r, "test.conf_test", "Return the option test.foo.", confTest)
	fn.Add(r, "test.cross_test", "Call another function.", crossTest)
	fn.Add(r, "test.try", "Call another function, and return None if it fails.", try)

	fn.Add(r, "test.retcode", "Return True, with the given exit status.", retcode)
	fn.Add(r, "test.exception", "Fail with a message.", exception)
	fn.Add(r, "test.raise_exception", "Fail as the named Python exception would.", raiseException)
	fn.Add(r, "test.assertion", "Fail unless the argument is true.", assertion)

	fn.Add(r, "test.fib", "Return a Fibonacci number, and the seconds that it took.", fib)
	fn.Add(r, "test.collatz", "Return a Collatz sequence, and the seconds that it took.", collatz)
	fn.Add(r, "test.random_hash", "Return the hash of a random number.", randomHash)
	fn.Add(r, "test.rand_str", "Another name for test.random_hash.", randomHash)
}

func always(v data.Value) func(context.Context, fn.Env, struct{}) (data.Value, error) {
	return func(context.Context, fn.Env, struct{}) (data.Value, error) { return v, nil }
}

type echoArgs struct {
	Text data.Value `arg:"text,required" doc:"what to return"`
}

func echo(_ context.Context, _ fn.Env, a echoArgs) (data.Value, error) { return a.Text, nil }

type outputterArgs struct {
	Data data.Value `arg:"data,required" doc:"what to return"`
}

func outputter(_ context.Context, _ fn.Env, a outputterArgs) (data.Value, error) { return a.Data, nil }

type sleepArgs struct {
	Length time.Duration `arg:"length,required" doc:"seconds to wait"`
}

func sleep(ctx context.Context, _ fn.Env, a sleepArgs) (data.Value, error) {
	select {
	case <-time.After(a.Length):
		return true, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

type randSleepArgs struct {
	Max time.Duration `arg:"max" default:"60" doc:"the longest wait, in seconds"`
}

func randSleep(ctx context.Context, env fn.Env, a randSleepArgs) (data.Value, error) {
	return sleep(ctx, env, sleepArgs{rand.N(a.Max + 1)})
}

func versionsInformation(context.Context, fn.Env, struct{}) (data.Value, error) {
	return version.Information(), nil
}

func versionsReport(context.Context, fn.Env, struct{}) (data.Value, error) {
	return version.Report(), nil
}

type anyArgs struct {
	Args   []data.Value `arg:"*args" doc:"any values"`
	Kwargs *data.Map    `arg:"**kwargs" doc:"any values, by name"`
}

func arg(_ context.Context, _ fn.Env, a anyArgs) (data.Value, error) {
	return data.MapOf("args", data.Tuple(a.Args), "kwargs", a.Kwargs), nil
}

func argClean(ctx context.Context, env fn.Env, a anyArgs) (data.Value, error) {
	clean := &data.Map{}
	for name, value := range a.Kwargs.All() {
		if !strings.HasPrefix(data.Str(name), "__") {
			clean.Set(name, value)
		}
	}
	return arg(ctx, env, anyArgs{a.Args, clean})
}

func argRepr(_ context.Context, _ fn.Env, a anyArgs) (data.Value, error) {
	return data.MapOf("args", data.Repr(data.Tuple(a.Args)), "kwargs", data.Repr(a.Kwargs)), nil
}

func argType(_ context.Context, _ fn.Env, a anyArgs) (data.Value, error) {
	class := func(v data.Value) string { return "<class '" + data.TypeName(v) + "'>" }
	args, kwargs := &data.List{}, &data.Map{}
	for _, value := range a.Args {
		args.Items = append(args.Items, class(value))
	}
	for name, value := range a.Kwargs.All() {
		kwargs.Set(name, class(value))
	}
	return data.MapOf("args", args, "kwargs", kwargs), nil
}

type kwargArgs struct {
	Kwargs *data.Map `arg:"**kwargs" doc:"any values, by name"`
}

func kwarg(_ context.Context, _ fn.Env, a kwargArgs) (data.Value, error) { return a.Kwargs, nil }

func getOpts(_ context.Context, env fn.Env, _ struct{}) (data.Value, error) {
	return env.Opts().Clone(), nil
}

func optsPkg(_ context.Context, env fn.Env, _ struct{}) (data.Value, error) {
	opts := env.Opts().Clone()
	opts.Set("grains", env.Grains().Clone())
	return opts, nil
}

func confTest(ctx context.Context, env fn.Env, _ struct{}) (data.Value, error) {
	return fn.Call(ctx, env, "config.option", "test.foo")
}

type crossTestArgs struct {
	Func string       `arg:"func,required" doc:"the function to call"`
	Args []data.Value `arg:"args" doc:"its arguments, as a list"`
}

func crossTest(ctx context.Context, env fn.Env, a crossTestArgs) (data.Value, error) {
	return env.Functions().Call(ctx, env, a.Func, fn.Args{Positional: a.Args})
}

type tryArgs struct {
	Module          string    `arg:"module,required" doc:"the function to call"`
	ReturnException bool      `arg:"return_try_exception" doc:"return the error's text instead of None"`
	Kwargs          *data.Map `arg:"**kwargs" doc:"its arguments"`
}

func try(ctx context.Context, env fn.Env, a tryArgs) (data.Value, error) {
	result, failure := env.Functions().Call(ctx, env, a.Module, fn.Args{Keyword: a.Kwargs})
	if failure != nil {
		result = fn.Result{}
		if a.ReturnException {
			result.Value = failure.Error()
		}
	}
	return result, nil
}

type retcodeArgs struct {
	Code int `arg:"code" default:"42" doc:"the exit status"`
}

func retcode(_ context.Context, _ fn.Env, a retcodeArgs) (data.Value, error) {
	return fn.Result{Value: true, Retcode: a.Code}, nil
}

type exceptionArgs struct {
	Message string `arg:"message" default:"Test Exception" doc:"the text of the error"`
}

func exception(_ context.Context, _ fn.Env, a exceptionArgs) (data.Value, error) {
	return nil, errors.New(a.Message)
}

type raiseExceptionArgs struct {
	Name string `arg:"name,required" doc:"such as TypeError or salt.exceptions.CommandExecutionError"`
	anyArgs
}

// raiseException has no Python to ask, so it knows an exception by the form of its name.
func raiseException(_ context.Context, _ fn.Env, a raiseExceptionArgs) (data.Value, error) {
	if !strings.HasSuffix(a.Name, "Error") && !strings.HasSuffix(a.Name, "Exception") {
		return false, nil
	}
	switch len(a.Args) {
	case 0:
		return nil, errors.New(a.Name)
	case 1:
		return nil, fmt.Errorf("%s: %s", a.Name, data.Str(a.Args[0]))
	}
	return nil, fmt.Errorf("%s: %s", a.Name, data.Repr(data.Tuple(a.Args)))
}

type assertionArgs struct {
	Assertion data.Value `arg:"assertion,required" doc:"the value to check"`
}

func assertion(_ context.Context, _ fn.Env, a assertionArgs) (data.Value, error) {
	if !data.Truthy(a.Assertion) {
		return nil, errors.New("AssertionError")
	}
	return nil, nil
}
