package routine

import (
	"context"
	"fmt"

	"github.com/brine-fleet/brine/internal/engine/beacon"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// RegisterBeacons adds the beacons module's functions to r.
func RegisterBeacons(r *fn.Registry) {
	fn.Add(r, "beacons.list", "Return the configured beacons; a broken one has an error.", on(Beacons, listBeacons))
	fn.Add(r, "beacons.list_available", "Return the kinds of beacon that there are.", listAvailable)
	fn.Add(r, "beacons.add", "Add a beacon, until the minion restarts or beacons.save keeps it.", on(Beacons, addBeacon))
	fn.Add(r, "beacons.modify", "Replace a beacon's settings.", on(Beacons, modifyBeacon))
	fn.Add(r, "beacons.delete", "Remove a beacon.", on(Beacons, deleteBeacon))
	fn.Add(r, "beacons.enable_beacon", "Let a beacon run.", on(Beacons, enabling.beacon))
	fn.Add(r, "beacons.disable_beacon", "Keep a beacon from running.", on(Beacons, disabling.beacon))
	fn.Add(r, "beacons.enable", "Turn beacons on as a whole.", on(Beacons, enabling.beacons))
	fn.Add(r, "beacons.disable", "Turn all beacons off.", on(Beacons, disabling.beacons))
	fn.Add(r, "beacons.save", "Save the changes to beacons, so that they survive a restart.", on(Beacons, saveBeacons))
	fn.Add(r, "beacons.reset", "Remove every beacon that is not in pillar.", on(Beacons, resetBeacons))
}

func checkBeacon(c Change) error {
	if c.Name == switchName {
		return fmt.Errorf("%s is a setting of all beacons, and cannot name one", c.Name)
	}
	if _, err := beacon.Parse(c.Name, c.Definition); err != nil {
		return refusal("Beacon " + c.Name + " configuration invalid: " + err.Error())
	}
	return nil
}

// SameBeacon reports whether two definitions say the same, in whatever form and order.
func SameBeacon(a, b data.Value) bool {
	first, errFirst := beacon.Flatten(a)
	second, errSecond := beacon.Flatten(b)
	return errFirst == nil && errSecond == nil && data.Equal(first, second)
}

type availableArgs struct {
	ReturnYAML bool `arg:"return_yaml" default:"true" doc:"return YAML text"`
}

type listBeaconsArgs struct {
	availableArgs
	IncludePillar bool `arg:"include_pillar" default:"true" doc:"include those in pillar"`
	IncludeOpts   bool `arg:"include_opts" default:"true" doc:"include the minion's own"`
}

func listAvailable(_ context.Context, _ fn.Env, a availableArgs) (data.Value, error) {
	return shown(Beacons, data.ListOf(beacon.Kinds()...), a.ReturnYAML)
}

func listBeacons(_ context.Context, s *Section, a listBeaconsArgs) (data.Value, error) {
	listing := &data.Map{}
	for _, r := range s.Routines {
		if (r.GetInPillar() && !a.IncludePillar) || (!r.GetInPillar() && !a.IncludeOpts) {
			continue
		}
		definition := Definition(r)
		if problem := r.GetProblem(); problem != "" {
			s.env.Notify("the beacon " + r.GetName() + " is broken: " + problem)
			items, isList := data.Items(definition)
			if !isList {
				items = []data.Value{definition}
			}
			definition = data.ListOf(append(items, data.MapOf("error", problem))...)
		}
		listing.Set(r.GetName(), definition)
	}
	return shown(Beacons, listing, a.ReturnYAML)
}

type testArgs struct {
	Test    bool       `arg:"test,keyword" doc:"only say what would be done"`
	Timeout data.Value `arg:"timeout,keyword" doc:"ignored: the minion answers at once"`
}

type beaconArgs struct {
	Name string `arg:"name,required" doc:"the beacon"`
	testArgs
}

type defineBeaconArgs struct {
	Name     string     `arg:"name,required" doc:"the beacon"`
	Settings data.Value `arg:"beacon_data,required" doc:"its settings, as a list of maps"`
	testArgs
}

// commit makes changes, unless there is an objection or it is a test, and returns Salt's answer.
func (a testArgs) commit(ctx context.Context, s *Section, objection error, would, done string, changes ...Change) (data.Value, error) {
	if objection != nil || a.Test {
		return verdict(objection, would, nil)
	}
	return verdict(s.Apply(ctx, false, changes...), done, nil)
}

func (a defineBeaconArgs) change() Change {
	if a.Settings == nil { // That would be a removal.
		return Change{a.Name, &data.List{}}
	}
	return Change{a.Name, a.Settings}
}

func noSuchBeacon(name string) (data.Value, error) {
	return verdict(refusal("Beacon "+name+" is not configured."), nil, nil)
}

func addBeacon(ctx context.Context, s *Section, a defineBeaconArgs) (data.Value, error) {
	if s.Find(a.Name) != nil {
		return verdict(refusal("Beacon "+a.Name+" is already configured."), nil, nil)
	}
	return a.commit(ctx, s, s.Check(ctx, a.change()), "Beacon: "+a.Name+" would be added.", "Added beacon: "+a.Name+".", a.change())
}

func modifyBeacon(ctx context.Context, s *Section, a defineBeaconArgs) (data.Value, error) {
	switch r := s.Find(a.Name); {
	case r == nil:
		return noSuchBeacon(a.Name)
	case SameBeacon(Definition(r), a.Settings):
		return verdict(nil, "Job "+a.Name+" in correct state", nil)
	}
	return a.commit(ctx, s, s.Check(ctx, a.change()), "Beacon: "+a.Name+" would be modified.", "Modified beacon: "+a.Name+".", a.change())
}

func deleteBeacon(ctx context.Context, s *Section, a beaconArgs) (data.Value, error) {
	c := Change{Name: a.Name}
	return a.commit(ctx, s, s.Check(ctx, c), "Beacon: "+a.Name+" would be deleted.", "Deleted beacon: "+a.Name+".", c)
}

func (on Switching) beacon(ctx context.Context, s *Section, a beaconArgs) (data.Value, error) {
	if s.Find(a.Name) == nil {
		return noSuchBeacon(a.Name)
	}
	c, needed, err := s.Switch(a.Name, bool(on))
	done, capital := on.Words()
	if err == nil && !needed {
		return verdict(nil, "Beacon "+a.Name+" is already "+done+".", nil)
	}
	return a.commit(ctx, s, err, "Beacon "+a.Name+" would be "+done+".", capital+" beacon "+a.Name+" on minion.", c)
}

func (on Switching) beacons(ctx context.Context, s *Section, a testArgs) (data.Value, error) {
	done, capital := on.Words()
	return a.commit(ctx, s, nil, "Beacons would be "+done+".", capital+" beacons on minion.", Change{switchName, bool(on)})
}

func saveBeacons(ctx context.Context, s *Section, a testArgs) (data.Value, error) {
	if a.Test {
		return verdict(nil, "Beacons would be saved to "+s.GetFile()+".", nil)
	}
	return verdict(s.Apply(ctx, true), "Beacons saved to "+s.GetFile()+".", nil)
}

func resetBeacons(ctx context.Context, s *Section, a testArgs) (data.Value, error) {
	return a.commit(ctx, s, nil, "Beacons would be reset.", "Beacon configuration reset.", s.own(func(string) bool { return false })...)
}
