package api

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/yaml"
)

// maxCommands bounds the work that one body can ask for.
const maxCommands = 1000

// A command is one item of a body, checked and ready. It returns what it adds to the reply's list.
type command func(caller) ([]data.Value, error)

// clients are Salt's kinds of command, less ssh.
func clients() []string {
	return []string{"local", "local_async", "local_batch", "local_subset", "runner", "runner_async", "wheel", "wheel_async"}
}

func welcome(r *request) error {
	return r.send(http.StatusOK, data.MapOf("return", "Welcome", "clients", data.ListOf(clients()...)))
}

func (s *Server) checkClient(client string) error {
	if !slices.Contains(s.cfg.Clients, client) {
		return mistake("Client disabled: '%s'. Add to 'netapi_enable_clients' master config option to enable.", client)
	}
	return nil
}

// command checks one item of a body, and sends nothing.
func (r *request) command(given *data.Map) (command, error) {
	fields := given.Copy()
	client, _ := take(fields, "client").(string)
	switch {
	case client == "":
		return nil, mistake("No client specified: want one of %s", strings.Join(clients(), ", "))
	case client == "ssh":
		return nil, mistake("Client disabled: 'ssh'. Brine has no salt-ssh.")
	case !slices.Contains(clients(), client):
		return nil, mistake("Invalid client specified: '%s'", wire.Clip(client, wire.MaxName))
	}
	if err := r.server.checkClient(client); err != nil {
		return nil, err
	}
	// Left in, they would become a runner's arguments, and so reach events and job history.
	for _, name := range []string{"eauth", "username", "password", "token", "token_expire"} {
		fields.Delete(name)
	}
	parse := r.callCommand
	if strings.HasPrefix(client, "local") {
		parse = r.jobCommand
	}
	run, err := parse(client, fields)
	if err != nil {
		return nil, mistake("%s: %v", client, err)
	}
	return run, nil
}

func take(fields *data.Map, name string) data.Value {
	v := fields.Value(name)
	fields.Delete(name)
	return v
}

// arguments joins a command's arg and kwarg. Those of a form are typed as on the command line.
func (r *request) arguments(arg, kwarg data.Value) (args fn.Args, _ error) {
	items, isList := data.Items(arg)
	if !isList && arg != nil {
		items = []data.Value{arg}
	}
	if r.isForm() {
		words := make([]string, len(items))
		for i, item := range items {
			words[i] = data.Str(item)
		}
		args = fn.ParseWords(words, nil)
		if text, isText := kwarg.(string); isText {
			kwarg = yaml.Argument(text)
		}
	} else {
		args = fn.ParseItems(items)
	}
	keywords, isMap := kwarg.(*data.Map)
	if !isMap && kwarg != nil {
		return args, fmt.Errorf("kwarg: got %s, want a map", data.TypeName(kwarg))
	}
	args.Keyword.Update(keywords)
	args.Keyword.Delete("__kwarg__")
	return args, nil
}

// commands checks every item before any runs, so that a mistake in one runs none.
func (r *request) commands(items []*data.Map) (all []command, _ error) {
	if len(items) == 0 || len(items) > maxCommands {
		return nil, mistake("the body holds %d commands; want from 1 to %d", len(items), maxCommands)
	}
	for i, item := range items {
		run, err := r.command(item)
		if err != nil && len(items) > 1 {
			err = fmt.Errorf("command %d: %w", i+1, err)
		}
		if err != nil {
			return nil, err
		}
		all = append(all, run)
	}
	return all, nil
}

// runAll runs commands in order, and stops at one that the master refuses. r keeps what has run, for the error's reply.
func (r *request) runAll(all []command, as func(i int) caller) error {
	for i, run := range all {
		items, err := run(as(i))
		if err != nil {
			return err
		}
		r.completed = append(r.completed, items...)
	}
	return nil
}

// runOwn runs items as the request's caller.
func (r *request) runOwn(items ...*data.Map) error {
	all, err := r.commands(items)
	if err != nil {
		return err
	}
	return r.runAll(all, func(int) caller { return r.caller })
}

func runCommands(r *request) error {
	items, err := r.objects()
	if err == nil {
		err = r.runOwn(items...)
	}
	if err != nil {
		return err
	}
	return r.sendReturn(r.completed...)
}

// runWithCredentials checks every item's credentials before it runs any.
func runWithCredentials(r *request) error {
	items, err := r.objects()
	if err != nil {
		return err
	}
	all, err := r.commands(items)
	if err != nil {
		return err
	}
	visitors, callers := r.visitors(), make([]caller, len(items))
	defer visitors.leave()
	for i, item := range items {
		if callers[i], err = visitors.admit(item); err != nil {
			return err
		}
	}
	r.endTurn()
	if err := r.runAll(all, func(i int) caller { return callers[i] }); err != nil {
		return err
	}
	return r.sendReturn(r.completed...)
}

// notify adds to the notices in the reply, which the command line would print on standard error.
func (r *request) notify(prefix string, notices ...string) {
	for _, notice := range notices {
		r.notices = append(r.notices, prefix+notice)
	}
}
