package orchestration

import (
	"context"
	"errors"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/fleet/master"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// RegisterModules adds the execution function with which a template on the master calls the wheel.
func RegisterModules(r *fn.Registry) {
	fn.Add(r, "saltutil.wheel", "Call a wheel function. It works only on the master, and the value is under return.", callWheel)
}

// CallArgs name a runner or a wheel function, and give its arguments.
type CallArgs struct {
	Name    string       `arg:"name,required" doc:"the function"`
	Arg     []data.Value `arg:"arg" doc:"its arguments by position"`
	Kwarg   *data.Map    `arg:"kwarg" doc:"its arguments by name"`
	Saltenv string       `arg:"saltenv,keyword" doc:"passed on, if the function takes it"`
	Rest    *data.Map    `arg:"**kwargs" doc:"more arguments by name"`
}

// A Call is of a function that exists.
type Call struct {
	env    *master.Env
	client master.Client
	name   string
	args   fn.Args
}

// Prepare finds the function. It runs nothing.
func (a CallArgs) Prepare(ctx context.Context, env fn.Env, client master.Client) (*Call, error) {
	c := &Call{env: master.EnvOf(env), client: client, name: a.Name, args: fn.ParseItems(a.Arg)}
	if c.env == nil {
		return nil, errors.New("this works only on the master: in pillar, an orchestration or a reactor file")
	}
	f, err := c.env.Master.Find(ctx, client, a.Name)
	if err != nil {
		return nil, err
	}
	c.args.Keyword.Update(a.Kwarg)
	c.args.Keyword.Update(a.Rest)
	if a.Saltenv != "" && f.Takes("saltenv") {
		c.args.Keyword.Set("saltenv", a.Saltenv)
	}
	return c, nil
}

// An Answer is how a call ended. After an error, the Value is its text.
type Answer struct {
	fn.Result
	JID string
	err error
}

// Failed reports whether the function failed, or says that it did.
func (a Answer) Failed() bool {
	m, _ := a.Value.(*data.Map)
	return a.Retcode != 0 || m.Has("Error")
}

// Run calls the function.
func (c *Call) Run(ctx context.Context) Answer {
	jid, result, err := c.env.CallWithin(ctx, c.client, c.name, c.args)
	if err != nil {
		result = fn.Result{Value: err.Error(), Retcode: 1}
	}
	return Answer{result, jid, err}
}

type wheelArgs struct {
	Name string       `arg:"name,required" doc:"the function"`
	Args []data.Value `arg:"*args" doc:"for the function"`
	Rest *data.Map    `arg:"**kwargs" doc:"for the function"`
}

func callWheel(ctx context.Context, env fn.Env, a wheelArgs) (data.Value, error) {
	c, err := CallArgs{Name: a.Name, Rest: a.Rest}.Prepare(ctx, env, master.Wheel)
	if err != nil {
		return nil, err
	}
	c.args.Positional = a.Args
	answer := c.Run(ctx)
	return data.MapOf("fun", "wheel."+a.Name, "jid", answer.JID, "user", master.AskerOf(ctx).User, "return", answer.Value, "success", !answer.Failed()), answer.err
}
