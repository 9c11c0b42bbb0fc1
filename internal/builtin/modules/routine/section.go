// Package routine is Salt's schedule and beacons modules, which manage what a minion does unasked.
package routine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/fleet/minion"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/yaml"
)

// The names of the sections.
const (
	Schedule = "schedule"
	Beacons  = "beacons"
)

// switchName is the item that turns a whole section on or off.
const switchName = "enabled"

// A Section is the minion's schedule or its beacons, as they were when it was loaded.
type Section struct {
	*wire.RoutineList
	name string
	env  fn.Env
}

// Load asks the minion for a section.
func Load(ctx context.Context, env fn.Env, name string) (*Section, error) {
	return ask(ctx, env, &wire.RoutineRequest{Section: name})
}

func ask(ctx context.Context, env fn.Env, request *wire.RoutineRequest) (*Section, error) {
	list, err := minion.ManageRoutines(ctx, request)
	return &Section{RoutineList: list, name: request.GetSection(), env: env}, err
}

// Find returns the item with a name, or nil.
func (s *Section) Find(name string) *wire.Routine {
	if i := slices.IndexFunc(s.Routines, func(r *wire.Routine) bool { return r.GetName() == name }); i >= 0 {
		return s.Routines[i]
	}
	return nil
}

// Definition returns that of r, or None if r is nil.
func Definition(r *wire.Routine) data.Value {
	v, _ := data.Unpack(r.GetDefinition()) // The minion has just packed it.
	return v
}

// A Change sets one item or, if Definition is None, removes it.
type Change struct {
	Name       string
	Definition data.Value
}

// Check refuses a change that the minion cannot make, or that would leave a broken item.
func (s *Section) Check(ctx context.Context, c Change) error {
	switch {
	case c.Name == "":
		return errors.New("the name is empty")
	case s.Find(c.Name).GetInPillar():
		return fmt.Errorf("%s is defined in pillar; change it there", c.Name)
	case c.Definition == nil:
		return nil
	case s.name == Beacons:
		return checkBeacon(c)
	}
	return s.checkJob(ctx, c)
}

// Apply makes changes, all or none, and with save makes the section's present state last.
func (s *Section) Apply(ctx context.Context, save bool, changes ...Change) error {
	request := &wire.RoutineRequest{Section: s.name, Save: save}
	for _, c := range changes {
		if c.Definition == nil {
			request.Remove = append(request.Remove, c.Name)
			continue
		}
		packed, err := data.Pack(c.Definition)
		if err != nil {
			return err
		}
		request.Set = append(request.Set, &wire.Routine{Name: c.Name, Definition: packed})
	}
	_, err := ask(ctx, s.env, request)
	if err == nil && s.GetOffline() && !save {
		s.env.Notify("no minion is running, so a change to the " + s.name + " is lost unless it is saved")
	}
	return err
}

// Switch returns the change that turns one item on or off, and whether it is needed.
func (s *Section) Switch(name string, on bool) (c Change, needed bool, err error) {
	definition := Definition(s.Find(name))
	parts, isList := data.Items(definition)
	if !isList {
		parts = []data.Value{definition}
	}
	was, found := true, false
	for _, part := range parts {
		settings, isMap := part.(*data.Map)
		if !isMap {
			return c, false, fmt.Errorf("%s has no settings to change", name)
		}
		if value, has := settings.GetText(switchName); has || !isList {
			was, found = !has || data.Truthy(value), true
			settings.Set(switchName, on)
		}
	}
	if !found {
		definition = data.ListOf(append(parts, data.MapOf(switchName, on))...)
	}
	if was != on && s.Find(name).GetInPillar() {
		err = fmt.Errorf("%s is defined in pillar; change it there", name)
	}
	return Change{name, definition}, was != on, err
}

// own returns the removal of each item that is not in pillar, and that keep does not claim.
func (s *Section) own(keep func(name string) bool) (removals []Change) {
	for _, r := range s.Routines {
		if !r.GetInPillar() && !keep(r.GetName()) {
			removals = append(removals, Change{Name: r.GetName()})
		}
	}
	return removals
}

// shown returns a listing as Salt's list functions do.
func shown(section string, listing data.Value, asYAML bool) (data.Value, error) {
	if !asYAML {
		return listing, nil
	}
	return yaml.Dump(data.MapOf(section, listing), yaml.DumpOptions{SortKeys: true})
}

// verdict returns the map with which Salt's functions answer. err, if there is one, is the comment.
func verdict(err error, comment data.Value, changes *data.Map) (data.Value, error) {
	result := data.MapOf("comment", comment, "result", err == nil)
	if changes != nil {
		result.Set("changes", changes)
	}
	if err != nil {
		if result.Set("comment", err.Error()); changes != nil {
			result.Set("changes", &data.Map{})
		}
	}
	return result, nil
}

// refusal is an error in the words of Salt's comments.
type refusal string

func (r refusal) Error() string { return string(r) }

// on gives a function the section that it works on.
func on[A any](section string, run func(context.Context, *Section, A) (data.Value, error)) func(context.Context, fn.Env, A) (data.Value, error) {
	return func(ctx context.Context, env fn.Env, a A) (data.Value, error) {
		s, err := Load(ctx, env, section)
		if err != nil {
			return nil, err
		}
		return run(ctx, s, a)
	}
}
