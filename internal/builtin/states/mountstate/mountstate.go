// Package mountstate holds the mount states.
package mountstate

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/modules/mount"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// Register adds the states to r.
func Register(r *state.Registry) {
	state.Add(r, "mount.mounted", "Keep a file system mounted, and in the fstab. With watch, remount it.", mounted)
	state.AddReaction(r, "mount.mounted", remount)
	state.Add(r, "mount.unmounted", "Keep a mount point empty.", unmounted)
	state.Add(r, "mount.swap", "Keep a swap area active, and in the fstab.", swap).Strict = true
	state.Add(r, "mount.fstab_present", "Keep an entry in the fstab.", fstabPresent).Strict = true
	state.Add(r, "mount.fstab_absent", "Keep an entry out of the fstab.", fstabAbsent).Strict = true
}

type configArg struct {
	Config string `arg:"config" default:"/etc/fstab" doc:"the fstab"`
}

type matchArg struct {
	MatchOn []string `arg:"match_on" default:"auto" doc:"the fields by which a line of the fstab is this one: device, name, fstype, opts, dump or pass_num"`
}

// A step is one part of a state. Without do, that part is already so.
type step struct {
	pending, done string
	do            func(ctx context.Context, changes *data.Map) error
}

func settled(comment string) step { return step{pending: comment, done: comment} }

// recording returns a do that reports one change if action succeeds.
func recording(key string, value data.Value, action func(context.Context) error) func(context.Context, *data.Map) error {
	return func(ctx context.Context, changes *data.Map) error {
		if err := action(ctx); err != nil {
			return err
		}
		changes.Set(key, value)
		return nil
	}
}

// planOf stops at the first step that fails, so that what cannot be mounted never reaches the fstab, and the next boot.
func planOf(separator string, steps ...step) state.Plan {
	var pending, done []string
	for _, s := range steps {
		if s.pending != "" {
			pending, done = append(pending, s.pending), append(done, s.done)
		}
	}
	plan := state.Plan{Comment: strings.Join(pending, separator), Done: strings.Join(done, separator)}
	if steps = slices.DeleteFunc(steps, func(s step) bool { return s.do == nil }); len(steps) > 0 {
		plan.Apply = func(ctx context.Context, result *state.Result) error {
			result.Changes = &data.Map{}
			for _, s := range steps {
				if err := s.do(ctx, result.Changes); err != nil {
					return err
				}
			}
			return nil
		}
	}
	return plan
}

func persisting(update mount.Update, outcome mount.Outcome) step {
	switch outcome {
	case mount.New:
		return step{"It needs to be written to the fstab in order to be made persistent.", "Added new entry to the fstab.", recording("persist", "new", update.Save)}
	case mount.Change:
		return step{"Its fstab entry must be updated.", "Updated the entry in the fstab.", recording("persist", "update", update.Save)}
	}
	return settled("Entry already exists in the fstab.")
}

type unmountedArgs struct {
	Name    string `arg:"name,required" doc:"the mount point"`
	Device  string `arg:"device" doc:"only if this is what is mounted there"`
	Persist bool   `arg:"persist" doc:"take it out of the fstab too"`
	User    string `arg:"user" doc:"who runs umount"`
	configArg
}

func unmounted(ctx context.Context, _ fn.Env, a unmountedArgs) (state.Plan, error) {
	m, err := mount.At(mount.Unescape(a.Name))
	if err = cmp.Or(err, mount.CheckPoint(a.Name)); err != nil {
		return state.Plan{}, err
	}
	steps := []step{settled("Target was already unmounted")}
	if m != nil && a.covers(ctx, m) {
		steps[0] = step{
			fmt.Sprintf("Mount point %s is mounted but should not be", a.Name), "Target was successfully unmounted",
			recording("umount", true, func(ctx context.Context) error { return mount.Unmount(ctx, m.Point, a.User) }),
		}
	}
	if a.Persist {
		fstab := mount.Fstab(a.Config)
		listed, err := fstab.Has(a.Name, a.Device)
		if err != nil || !listed {
			return planOf(". ", steps[0], settled("fstab entry not found")), err
		}
		steps = append(steps, step{
			fmt.Sprintf("It needs to be purged from %s to be made persistent", a.Config), "Removed target from fstab",
			recording("persist", "purged", func(ctx context.Context) error { return fstab.Remove(ctx, a.Name, a.Device) }),
		})
	}
	return planOf(". ", steps...), nil
}

// covers reports whether the mount is the one meant. A device that does not exist is not mounted.
func (a unmountedArgs) covers(ctx context.Context, m *mount.Mount) bool {
	return a.Device == "" || slices.ContainsFunc([]string{"defaults", "bind"}, func(option string) bool {
		serves, _ := m.Serves(ctx, mount.NewEntry(a.Device, a.Name, m.Type, []string{option}, 0, 0))
		return serves
	})
}

type swapArgs struct {
	Name    string `arg:"name,required" doc:"the device or file"`
	Persist bool   `arg:"persist" default:"true" doc:"add it to the fstab, unless it is there"`
	configArg
}

func swap(ctx context.Context, _ fn.Env, a swapArgs) (state.Plan, error) {
	entry := mount.NewEntry(a.Name, "none", "swap", nil, 0, 0)
	area, err := mount.Swap(ctx, entry.Device)
	if err = cmp.Or(err, entry.Check()); err != nil {
		return state.Plan{}, err
	}
	steps := []step{settled(fmt.Sprintf("Swap %s already active", a.Name))}
	if area == nil {
		steps[0] = step{
			fmt.Sprintf("Swap %s is set to be activated", a.Name), fmt.Sprintf("Swap %s activated", a.Name),
			func(ctx context.Context, changes *data.Map) error {
				area, err := mount.SwapOn(ctx, entry.Device, nil)
				changes.Update(area)
				return err
			},
		}
	}
	if a.Persist {
		update := mount.Update{Fstab: mount.Fstab(a.Config), Entry: entry, Keep: true}
		outcome, _, err := update.Look()
		if err != nil {
			return state.Plan{}, err
		} else if outcome != mount.Present {
			steps = append(steps, persisting(update, outcome))
		}
	}
	return planOf(". ", steps...), nil
}
