package api

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/brine-fleet/brine/internal/engine/clock"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// maxPagedBytes bounds a result that the master gives in pages, since a reply holds it whole.
const maxPagedBytes = 256 << 20

// A call is a command of the runner or the wheel client.
type call struct {
	*request
	family string // runner or wheel
	full   bool
	order  *wire.RunnerRequest
	pair   *keyPair // for key.gen_accept
}

func (r *request) callCommand(client string, fields *data.Map) (command, error) {
	family, async := strings.CutSuffix(client, "_async")
	c := &call{request: r, family: family}
	function, _ := take(fields, "fun").(string)
	var timeout time.Duration
	if function == "" {
		return nil, errors.New("fun: want the name of a function")
	} else if err := assign(&timeout, take(fields, "timeout")); err != nil {
		return nil, fmt.Errorf("timeout: %w", err)
	} else if err := assign(&c.full, take(fields, "full_return")); err != nil {
		return nil, fmt.Errorf("full_return: %w", err)
	}
	args, err := r.arguments(takeEither(fields, "arg", "args"), takeEither(fields, "kwarg", "kwargs"))
	if err != nil {
		return nil, err
	}
	if family == "wheel" {
		if f, err := r.server.wheelFunctions.Find(function); err == nil && !f.Takes("match") {
			fields.Delete("match") // SaltGUI sends it with every function.
		}
	}
	args.Keyword.Update(fields)
	if family == "wheel" && function == genAccept && !args.Keyword.Has("pub") {
		if async {
			return nil, errors.New(genAccept + " returns a private key that is kept nowhere, so it needs the wheel client")
		}
		c.pair = newKeyPair()
		args.Keyword.Set("pub", c.pair.public)
	}
	encoded, err := wire.NewCall(function, args)
	c.order = &wire.RunnerRequest{Call: encoded, TimeoutMs: timeout.Milliseconds(), Async: async}
	return c.run, err
}

// takeEither takes a field by its name or, failing that, by the older one that pepper uses.
func takeEither(fields *data.Map, name, older string) data.Value {
	if fields.Has(name) {
		return take(fields, name)
	}
	return take(fields, older)
}

func (c *call) run(as caller) ([]data.Value, error) {
	jid, result, err := c.result(as)
	if err != nil {
		switch _, message := explain(err); {
		case status.Code(err) == codes.NotFound: // The path was found.
			return nil, mistake("%s", message)
		case status.Code(err) != codes.Unknown || c.order.GetAsync():
			return nil, err
		default: // It ran and failed, which in Salt is a result.
			result = fn.Result{Value: "ERROR: " + message, Retcode: 1}
		}
	}
	tag := map[string]string{"runner": "salt/run/", "wheel": "salt/wheel/"}[c.family] + jid
	if c.order.GetAsync() {
		return []data.Value{data.MapOf("tag", tag, "jid", jid)}, nil
	} else if c.family == "runner" && !c.full {
		return []data.Value{result.Value}, nil
	}
	if accepted, _ := result.Value.(*data.Map); c.pair != nil && accepted.Has("pub") {
		accepted.Set("priv", c.pair.private)
	}
	described := data.MapOf("fun", c.family+"."+c.order.GetCall().GetFunction(), "jid", jid, "user", as.user,
		"fun_args", c.order.GetCall().Listed(), "_stamp", wire.Stamp(clock.Now()), "return", result.Value, "success", result.Retcode == 0)
	if c.family == "wheel" {
		described.Set("tag", tag)
	} else {
		tag += "/ret"
	}
	return []data.Value{data.MapOf("tag", tag, "data", described)}, nil
}

// result makes the call, and joins the pages of a long list.
func (c *call) result(as caller) (jid string, result fn.Result, _ error) {
	send := c.server.control.CallRunner
	if c.family == "wheel" {
		send = c.server.wheel.Call
	}
	reply, err := send(as.ctx, c.order)
	if err != nil || c.order.GetAsync() {
		return reply.GetJid(), result, err
	}
	c.notify("", reply.GetResult().GetNotices()...)
	jid, result = reply.GetJid(), reply.GetResult().Decode()
	list, isList := result.Value.(*data.List)
	for size := 0; isList && reply.GetNext() != nil; {
		if reply, err = send(as.ctx, &wire.RunnerRequest{Call: reply.GetNext(), TimeoutMs: c.order.GetTimeoutMs()}); err != nil {
			return jid, result, err
		} else if size += len(reply.GetResult().GetValue()); size > maxPagedBytes {
			return jid, result, mistake("the result is larger than %d MiB; ask for a part of it", maxPagedBytes>>20)
		}
		page, _ := data.Items(reply.GetResult().Decode().Value)
		list.Items = append(list.Items, page...)
	}
	return jid, result, nil
}
