// Package hoststate holds the host states, which manage /etc/hosts.
package hoststate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/modules/hosts"
	"github.com/brine-fleet/brine/internal/builtin/textfile"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// Register adds the states to r.
func Register(r *state.Registry) {
	state.Add(r, "host.present", "Give a host name its addresses in the hosts file.", textfile.State(present)).Strict = true
	state.Add(r, "host.absent", "Take a host name from addresses in the hosts file.", textfile.State(absent)).Strict = true
	state.Add(r, "host.only", "Give an address just these names in the hosts file.", textfile.State(only)).Strict = true
}

type pairArgs struct {
	Name      string   `arg:"name,required" doc:"the host name"`
	Addresses []string `arg:"ip,required" doc:"an IP address, or a list"`
}

// A story is the lines of a comment, before a change and after it.
type story struct{ pending, done []string }

func (s *story) tell(pending, done string, args ...any) {
	s.pending, s.done = append(s.pending, fmt.Sprintf(pending, args...)), append(s.done, fmt.Sprintf(done, args...))
}

func (s *story) plan() state.Plan {
	return state.Plan{Comment: strings.Join(s.pending, "\n"), Done: strings.Join(s.done, "\n")}
}

type presentArgs struct {
	pairArgs
	Comment string `arg:"comment" doc:"text for the end of the line"`
	Clean   bool   `arg:"clean" doc:"take the name from all other addresses"`
}

func present(ctx context.Context, env fn.Env, a presentArgs) (state.Plan, error) {
	names := hosts.Words(a.Name)
	if len(names) == 0 {
		return state.Plan{}, errors.New("name must not be empty")
	}
	table, err := hosts.Open(ctx, env)
	if err != nil {
		return state.Plan{}, err
	}
	var s story
	changes := &data.Map{}
	record := func(kind, address, what string) {
		if !changes.Has(kind) {
			changes.Set(kind, &data.Map{})
		}
		changes.Value(kind).(*data.Map).Set(address, data.ListOf(what))
	}
	for _, address := range a.Addresses {
		if table.Has(address, names...) {
			s.tell("Host %s (%s) already present", "Host %s (%s) already present", a.Name, address)
		} else {
			if err := table.Add(address, names...); err != nil {
				return state.Plan{}, err
			}
			s.tell("Host %s (%s) would be added", "Added host %s (%s)", a.Name, address)
			record("added", address, a.Name)
		}
		if a.Comment == "" {
			continue
		}
		if changed, err := table.SetComment(address, a.Comment); err != nil {
			return state.Plan{}, err
		} else if changed {
			s.tell("Comment for %s (%s) would be added", "Set comment for host %s (%s)", address, a.Comment)
			record("comment_added", address, a.Comment)
		}
	}
	var warnings []string
	for _, address := range table.Addresses(names[0]) {
		switch {
		case slices.Contains(a.Addresses, address):
		case a.Clean:
			table.Remove(address, names...)
			s.tell("Host %s (%s) would be removed", "Removed host %s (%s)", a.Name, address)
			record("removed", address, a.Name)
		default:
			warnings = append(warnings, fmt.Sprintf("Host %s present for IP address %s. Add that address to ip, or set clean to remove it.", a.Name, address))
		}
	}
	plan := s.plan()
	if plan.Warnings = warnings; changes.Len() > 0 {
		plan.Changes, plan.Apply = changes, textfile.Commit(changes, table.Save)
	}
	return plan, nil
}

func absent(ctx context.Context, env fn.Env, a pairArgs) (state.Plan, error) {
	table, err := hosts.Open(ctx, env)
	if err != nil {
		return state.Plan{}, err
	}
	var s story
	changed := false
	for _, address := range a.Addresses {
		before := len(table.Names(address))
		if table.Remove(address, hosts.Words(a.Name)...); len(table.Names(address)) == before {
			s.tell("Host %s (%s) already absent", "Host %s (%s) already absent", a.Name, address)
			continue
		}
		s.tell("Host %s (%s) needs to be removed", "Removed host %s (%s)", a.Name, address)
		changed = true
	}
	plan := s.plan()
	if changed {
		plan.Apply = textfile.Commit(data.MapOf("host", a.Name), table.Save)
	}
	return plan, nil
}

type onlyArgs struct {
	Address string   `arg:"name,required" doc:"the IP address"`
	Names   []string `arg:"hostnames,required" doc:"its names, in order; with none, the address is removed"`
}

func only(ctx context.Context, env fn.Env, a onlyArgs) (state.Plan, error) {
	table, err := hosts.Open(ctx, env)
	if err != nil {
		return state.Plan{}, err
	}
	names := hosts.Words(strings.Join(a.Names, " "))
	before, after := strings.Join(table.Names(a.Address), " "), strings.Join(names, " ")
	if before == after {
		return state.Plan{Comment: fmt.Sprintf("IP address %s already set to %q", a.Address, after)}, nil
	}
	change := fmt.Sprintf("%s from %q to %q", a.Address, before, after)
	return state.Plan{
		Comment: "Would change " + change, Done: "successfully changed " + change,
		Apply: textfile.Commit(data.MapOf(a.Address, data.MapOf("old", before, "new", after)), table.Save),
	}, table.Set(a.Address, names)
}
