package mountstate

import (
	"context"
	"fmt"

	"github.com/brine-fleet/brine/internal/builtin/modules/mount"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
)

type entryArgs struct {
	Name    string `arg:"name,required" doc:"the device"`
	Point   string `arg:"fs_file,required" doc:"the mount point"`
	MountBy string `arg:"mount_by" doc:"how the entry names the device: device, uuid, label, partuuid or partlabel"`
	configArg
}

type presentArgs struct {
	entryArgs
	Type    string   `arg:"fs_vfstype,required" doc:"the type of file system"`
	Options []string `arg:"fs_mntops" default:"defaults" doc:"a list, or options with commas between"`
	Dump    int      `arg:"fs_freq" doc:"the fifth field"`
	Pass    int      `arg:"fs_passno" doc:"the order of checks at boot"`
	Mount   bool     `arg:"mount" default:"true" doc:"mount it when the entry is added"`
	matchArg
	Keep    bool       `arg:"not_change" doc:"leave a matching line as it is"`
	FSMount data.Value `arg:"fs_mount" doc:"ignored: it is for AIX"`
}

func (a entryArgs) say(verb string) string {
	return fmt.Sprintf("%s entry %s %s.", a.Point, verb, a.Config)
}

func fstabPresent(ctx context.Context, _ fn.Env, a presentArgs) (state.Plan, error) {
	device, err := mount.Convert(ctx, a.Name, a.MountBy)
	if err != nil {
		return state.Plan{}, err
	}
	entry := mount.NewEntry(device, a.Point, a.Type, a.Options, a.Dump, a.Pass)
	update := mount.Update{Fstab: mount.Fstab(a.Config), Entry: entry, MatchOn: a.MatchOn, Keep: a.Keep}
	outcome, _, err := update.Look()
	save := recording("persist", string(outcome), update.Save)
	switch {
	case err != nil || outcome == mount.Present:
		return state.Plan{Comment: a.say("was already in")}, err
	case outcome == mount.Change:
		return planOf("\n", step{a.say("will be updated in"), a.say("updated in"), save}), nil
	}
	steps := []step{{a.say("will be written in"), a.say("added in"), save}}
	m, err := mount.At(entry.Point)
	if a.Mount && m == nil && a.Type != "swap" {
		what := a.Name + " on " + entry.Point
		steps = append(steps, step{"Will mount " + what, "Mounted " + what, func(ctx context.Context, _ *data.Map) error {
			return mount.Request{Entry: entry}.Mount(ctx)
		}})
	}
	return planOf("\n", steps...), err
}

func fstabAbsent(ctx context.Context, _ fn.Env, a entryArgs) (state.Plan, error) {
	fstab, missing := mount.Fstab(a.Config), state.Plan{Comment: a.say("is already missing in")}
	if listed, err := fstab.Has(a.Point, ""); err != nil || !listed { // The device may be long gone.
		return missing, err
	}
	device, err := mount.Convert(ctx, a.Name, a.MountBy)
	if err != nil {
		return state.Plan{}, err
	}
	if listed, err := fstab.Has(a.Point, device); err != nil || !listed {
		return missing, err
	}
	return planOf("\n", step{
		a.say("will be removed from"), a.say("removed from"),
		recording("persist", "removed", func(ctx context.Context) error { return fstab.Remove(ctx, a.Point, device) }),
	}), nil
}
