// Package hosts is Salt's hosts module, for /etc/hosts.
package hosts

import (
	"context"
	"strconv"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/textfile"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// Register adds the module's functions to r.
func Register(r *fn.Registry) {
	add(r, "hosts.list_hosts", "Return the names and the comment of each address.", list)
	add(r, "hosts.get_ip", "Return the first address of a name, or ''.", getAddress)
	add(r, "hosts.get_alias", "Return the names of an address.", getNames)
	add(r, "hosts.has_pair", "Report whether an address has a name, or all of a list.", hasPair)
	add(r, "hosts.add_host", "Add a name to an address.", addHost)
	add(r, "hosts.rm_host", "Take a name from an address.", removeHost)
	add(r, "hosts.set_host", "Give an address only these names; with '', remove it.", setHost)
	add(r, "hosts.set_comment", "Set the comment of an address; False if it is not there.", setComment)
}

// add registers a function of the table, which is saved afterwards.
func add[A any](r *fn.Registry, name, summary string, use func(*Table, A) (data.Value, error)) {
	fn.Add(r, name, summary, textfile.Function(func(ctx context.Context, env fn.Env, args A) (data.Value, error) {
		t, err := Open(ctx, env)
		if err != nil {
			return nil, err
		}
		value, err := use(t, args)
		if err != nil {
			return nil, err
		}
		return value, t.Save(ctx)
	}))
}

func list(t *Table, _ struct{}) (data.Value, error) {
	all, comments := &data.Map{}, 0
	for _, line := range t.lines {
		r := parse(line)
		if r.address == "" {
			if line = strings.TrimSpace(line); line != "" {
				all.Set("comment-"+strconv.Itoa(comments), data.ListOf(line))
				comments++
			}
			continue
		}
		host, known := all.Value(r.address).(*data.Map)
		if !known {
			host = data.MapOf("aliases", &data.List{})
			all.Set(r.address, host)
		}
		names := host.Value("aliases").(*data.List)
		names.Items = append(names.Items, data.ListOf(r.names...).Items...)
		if r.comment != "" {
			host.Set("comment", r.comment)
		}
	}
	return all, nil
}

type nameArg struct {
	Host string `arg:"host,required" doc:"a host name"`
}

func getAddress(t *Table, a nameArg) (data.Value, error) {
	return append(t.Addresses(a.Host), "")[0], nil
}

type addressArg struct {
	Address string `arg:"ip,required" doc:"an IP address"`
}

func getNames(t *Table, a addressArg) (data.Value, error) {
	return data.ListOf(t.Names(a.Address)...), nil
}

type pairArgs struct {
	addressArg
	Names []string `arg:"alias,required" doc:"a host name, or several"`
}

func (a pairArgs) names() []string { return Words(strings.Join(a.Names, " ")) }

func hasPair(t *Table, a pairArgs) (data.Value, error) { return t.Has(a.Address, a.Names...), nil }

func addHost(t *Table, a pairArgs) (data.Value, error) { return true, t.Add(a.Address, a.names()...) }

func removeHost(t *Table, a pairArgs) (data.Value, error) {
	t.Remove(a.Address, a.names()...)
	return true, nil
}

type setArgs struct {
	pairArgs
	Comment string `arg:"comment" doc:"text for the end of the line"`
}

func setHost(t *Table, a setArgs) (data.Value, error) {
	if err := t.Set(a.Address, a.names()); err != nil {
		return nil, err
	}
	_, err := t.SetComment(a.Address, a.Comment)
	return true, err
}

type commentArgs struct {
	addressArg
	Comment string `arg:"comment,required" doc:"text for the end of the line"`
}

func setComment(t *Table, a commentArgs) (data.Value, error) {
	_, err := t.SetComment(a.Address, a.Comment)
	return t.places(a.Address) != nil, err
}
