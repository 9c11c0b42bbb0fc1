package mountstate

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/modules/mount"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/regex"
)

type mountedArgs struct {
	Name      string   `arg:"name,required" doc:"the mount point"`
	Device    string   `arg:"device,required" doc:"a device, a tag such as UUID=..., a share, or for bind a folder"`
	Type      string   `arg:"fstype,required" doc:"the type of file system"`
	MakePoint bool     `arg:"mkmnt" doc:"make the mount point"`
	Options   []string `arg:"opts" default:"defaults" doc:"a list, or options with commas between"`
	Dump      int      `arg:"dump" doc:"the fstab's fifth field"`
	Pass      int      `arg:"pass_num" doc:"the order of checks at boot"`
	Persist   bool     `arg:"persist" default:"true" doc:"keep it in the fstab"`
	Mount     bool     `arg:"mount" default:"true" doc:"mount it now"`
	User      string   `arg:"user" doc:"who runs mount"`
	configArg
	matchArg
	DeviceNames      []string  `arg:"device_name_regex" doc:"a mounted device that matches one of these counts as the right one"`
	InvisibleOptions []string  `arg:"extra_mount_invisible_options" doc:"options that the kernel does not show, and so need no remount"`
	InvisibleKeys    []string  `arg:"extra_mount_invisible_keys" doc:"the same, for options with a value, by key"`
	IgnoredKeys      *data.Map `arg:"extra_mount_ignore_fs_keys" doc:"the same, as a list for each type of file system"`
	Translations     *data.Map `arg:"extra_mount_translate_options" doc:"options, each with what the kernel shows for it"`
	HiddenOptions    []string  `arg:"hidden_opts" doc:"as extra_mount_invisible_options; may have commas between"`
	CopyOptions      bool      `arg:"bind_mount_copy_active_opts" default:"true" doc:"a bind mount keeps the options of the file system that it shows"`
}

func (a mountedArgs) request() (mount.Request, error) {
	r := mount.Request{Entry: mount.NewEntry(a.Device, a.Name, a.Type, a.Options, a.Dump, a.Pass), MakePoint: a.MakePoint, User: a.User}
	return r, cmp.Or(r.Check(), mount.CheckPoint(r.Point))
}

func (a mountedArgs) quirks() mount.Quirks {
	q := mount.Quirks{
		Unshown:     slices.Concat(a.InvisibleOptions, a.InvisibleKeys, strings.Split(strings.Join(a.HiddenOptions, ","), ",")),
		Translation: map[string]string{},
	}
	keys, _ := data.Items(a.IgnoredKeys.Value(a.Type))
	for _, key := range keys {
		q.Unshown = append(q.Unshown, data.Str(key))
	}
	for option, shown := range a.Translations.All() {
		q.Translation[data.Str(option)] = data.Str(shown)
	}
	return q
}

// inherited returns the options that a bind mount has from its source, unless it is told otherwise.
func (a mountedArgs) inherited(r mount.Request) []string {
	if a.CopyOptions && r.IsBind() {
		if source, _ := mount.Holding(r.Device); source != nil { // Reading the table fails again later.
			return slices.Concat(source.Options, source.SuperOptions)
		}
	}
	return nil
}

func mounted(ctx context.Context, _ fn.Env, a mountedArgs) (state.Plan, error) {
	r, err := a.request()
	if err != nil {
		return state.Plan{}, err
	}
	var persist step
	var formerOptions []string
	if a.Persist {
		if persist, formerOptions, err = a.persistStep(r); err != nil {
			return state.Plan{}, err
		}
	}
	first, err := a.mountStep(ctx, r, formerOptions)
	return planOf(". ", first, persist), err
}

// persistStep also returns the options in the fstab's present entry, which tell what is no longer wanted.
func (a mountedArgs) persistStep(r mount.Request) (step, []string, error) {
	update := mount.Update{Fstab: mount.Fstab(a.Config), Entry: r.Entry, MatchOn: a.MatchOn}
	outcome, old, err := update.Look()
	if old.Point != r.Point {
		return persisting(update, outcome), nil, err
	}
	// Salt copies inherited options into the fstab. Such an entry is as good as one without them.
	inherited := a.inherited(r)
	own := slices.DeleteFunc(slices.Clone(old.Options), func(option string) bool {
		return slices.Contains(inherited, option) && !slices.Contains(r.Options, option)
	})
	if len(own) < len(old.Options) && slices.Equal(slices.Sorted(slices.Values(own)), slices.Sorted(slices.Values(r.Options))) {
		update.Entry.Options = old.Options
		outcome, _, err = update.Look()
	}
	return persisting(update, outcome), own, err
}

func (a mountedArgs) mountStep(ctx context.Context, r mount.Request, formerOptions []string) (step, error) {
	m, err := mount.At(r.Point)
	switch {
	case err != nil:
		return step{}, err
	case m == nil:
		return a.vacantStep(r), nil
	case !a.Mount:
		return settled("Target was already mounted"), nil
	}
	serves, err := a.accepts(ctx, m, r)
	if err != nil {
		return step{}, fmt.Errorf("%s is mounted on %s, and was left there: %w", m.Device, r.Point, err)
	}
	if !serves {
		reason := fmt.Sprintf("Forced unmount because devices don't match. Wanted: %s, current: %s", r.Device, m.Device)
		return step{"An umount would have been forced because devices do not match", "Target was successfully mounted", replacing(r, reason, true)}, nil
	}
	stale, undo := m.Undoing(formerOptions, r.Options)
	changed := slices.Sorted(slices.Values(append(m.Lacks(r.Options, a.quirks()), stale...)))
	if len(changed) == 0 {
		return settled("Target was already mounted"), nil
	}
	because := fmt.Sprintf("because options (%s) changed", strings.Join(changed, ","))
	s := step{pending: "Remount would be forced " + because, done: "Target was already mounted"}
	if strings.HasPrefix(a.Type, "nfs") || strings.HasPrefix(a.Type, "fuse") || a.Type == "cvfs" { // These refuse most changes while mounted.
		s.do = replacing(r, "Forced unmount and mount "+because, false)
	} else {
		s.do = recording("umount", "Forced remount "+because, a.forRemount(r, undo).Remount)
	}
	return s, nil
}

// forRemount puts flags before the wanted options, which therefore win.
func (a mountedArgs) forRemount(r mount.Request, flags []string) mount.Request {
	restrictions := slices.DeleteFunc(a.inherited(r), func(option string) bool {
		return option != "nosuid" && option != "nodev" && option != "noexec"
	})
	r.Options = slices.Concat(flags, restrictions, r.Options)
	return r
}

func (a mountedArgs) accepts(ctx context.Context, m *mount.Mount, r mount.Request) (bool, error) {
	for _, pattern := range a.DeviceNames {
		re, err := regex.Compile(pattern, 0)
		if err != nil {
			return false, fmt.Errorf("device_name_regex: %w", err)
		}
		if match, err := re.Match(m.Device); err != nil || match != nil {
			return true, err
		}
	}
	return m.Serves(ctx, r.Entry)
}

// vacantStep is for a point on which nothing is mounted.
func (a mountedArgs) vacantStep(r mount.Request) step {
	_, err := os.Stat(r.Point)
	exists := err == nil
	s := step{r.Point + " would be mounted", "Target was successfully mounted", recording("mount", true, checked(r))}
	switch {
	case a.Mount && exists:
	case a.Mount && a.MakePoint:
		s.pending = r.Point + " would be created and mounted"
	case a.Mount:
		s.pending = r.Point + " does not exist and would not be created"
		s.do = func(context.Context, *data.Map) error {
			return fmt.Errorf("mount directory is not present: %s; set mkmnt to make it", r.Point)
		}
	case exists:
		s = settled(r.Point + " not mounted")
	case a.MakePoint:
		s = step{r.Point + " would be created, but not mounted", r.Point + " was created, not mounted", func(context.Context, *data.Map) error { return r.Prepare() }}
	default:
		s = settled(r.Point + " not present and not mounted")
	}
	return s
}

// checked mounts and then looks, since with nofail, mount succeeds when the device is missing.
func checked(r mount.Request) func(context.Context) error {
	return func(ctx context.Context) error {
		if err := r.Mount(ctx); err != nil {
			return err
		}
		if m, err := mount.At(r.Point); err != nil || m != nil {
			return err
		}
		return fmt.Errorf("mount succeeded, but nothing is mounted on %s; is %s there?", r.Point, r.Device)
	}
}

func replacing(r mount.Request, reason string, reportMount bool) func(context.Context, *data.Map) error {
	return func(ctx context.Context, changes *data.Map) error {
		if err := mount.Unmount(ctx, r.Point, r.User); err != nil {
			return err
		}
		changes.Set("umount", reason)
		if reportMount {
			return recording("mount", true, checked(r))(ctx, changes)
		}
		return checked(r)(ctx)
	}
}

func remount(_ context.Context, _ fn.Env, a mountedArgs) (state.Plan, error) {
	r, err := a.request()
	if err != nil || !a.Mount {
		return state.Plan{Comment: a.Name + " is not to be mounted"}, err
	}
	return state.Plan{
		Comment: a.Name + " would be remounted",
		Done:    a.Name + " remounted",
		Apply:   func(ctx context.Context, _ *state.Result) error { return a.forRemount(r, nil).Remount(ctx) },
	}, nil
}
