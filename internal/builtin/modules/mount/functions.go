package mount

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// Register adds the module's functions to r.
func Register(r *fn.Registry) {
	fn.Add(r, "mount.active", "Describe the mounted file systems, by mount point.", active)
	fn.Add(r, "mount.is_mounted", "Report whether something is mounted on a path.", isMounted)
	fn.Add(r, "mount.get_mount_from_path", "Return the mount point that a path is in.", holding(func(m *Mount) string { return m.Point }))
	fn.Add(r, "mount.get_device_from_path", "Return the device that a path is on.", holding(func(m *Mount) string { return m.Device }))
	fn.Add(r, "mount.mount", "Mount a file system.", mounting(Request.Mount))
	fn.Add(r, "mount.remount", "Change a mounted file system's options, or mount it.", mounting(Request.Remount))
	fn.Add(r, "mount.umount", "Unmount a file system.", unmount)
	fn.Add(r, "mount.fstab", "Return the entries of the fstab, by mount point.", fstab)
	fn.Add(r, "mount.set_fstab", "Put an entry in the fstab, and return new, change or present.", setFstab)
	fn.Add(r, "mount.rm_fstab", "Take an entry out of the fstab.", removeFstab)
	fn.Add(r, "mount.swaps", "Describe the active swap areas.", listSwaps)
	fn.Add(r, "mount.swapon", "Activate a swap area.", swapOn)
	fn.Add(r, "mount.swapoff", "Deactivate a swap area; None if it was not active.", swapOff)
}

type activeArgs struct {
	Extended bool `arg:"extended" doc:"add ids, the device's UUID and label, and superopts apart from opts"`
}

func active(ctx context.Context, _ fn.Env, a activeArgs) (data.Value, error) {
	mounts, err := Table()
	result := &data.Map{}
	for _, m := range mounts {
		options := m.Options
		if !a.Extended { // as in /proc/mounts, which gives rw or ro once
			options = slices.Concat(options, m.SuperOptions[1:])
		}
		info := data.MapOf("device", m.Device, "alt_device", m.Device, "fstype", m.Type, "opts", data.ListOf(options...))
		if a.Extended {
			major, minor, _ := strings.Cut(m.number, ":")
			info.Update(data.MapOf(
				"mountid", m.id, "parentid", m.parent, "major", major, "minor", minor, "root", m.root,
				"superopts", data.ListOf(m.SuperOptions...), "device_uuid", m.tag(ctx, "UUID"), "device_label", m.tag(ctx, "LABEL"),
			))
		}
		result.Set(escape(m.Point), info)
	}
	return result, err
}

// tag returns None for a device that has no such tag.
func (m Mount) tag(ctx context.Context, tag string) data.Value {
	if strings.HasPrefix(m.Device, "/dev/") {
		if named, err := Convert(ctx, m.Device, tag); err == nil {
			return strings.TrimPrefix(named, tag+"=")
		}
	}
	return nil
}

type pointArg struct {
	Name string `arg:"name,required" doc:"the mount point"`
}

func isMounted(_ context.Context, _ fn.Env, a pointArg) (data.Value, error) {
	m, err := At(Unescape(a.Name))
	return m != nil, err
}

type pathArg struct {
	Path string `arg:"path,required" doc:"an absolute path"`
}

func holding(part func(*Mount) string) func(context.Context, fn.Env, pathArg) (data.Value, error) {
	return func(_ context.Context, _ fn.Env, a pathArg) (data.Value, error) {
		m, err := Holding(a.Path)
		if m == nil {
			return nil, err
		}
		return part(m), err
	}
}

type mountArgs struct {
	pointArg
	Device    string   `arg:"device" doc:"what to mount; by default the fstab says, and gives the type and options too"`
	MakePoint bool     `arg:"mkmnt" doc:"make the mount point"`
	Type      string   `arg:"fstype" doc:"the type of file system"`
	Options   []string `arg:"opts" default:"defaults" doc:"a list, or options with commas between"`
	User      string   `arg:"user" doc:"who runs mount"`
}

func mounting(do func(Request, context.Context) error) func(context.Context, fn.Env, mountArgs) (data.Value, error) {
	return func(ctx context.Context, _ fn.Env, a mountArgs) (data.Value, error) {
		return trueOrReason(do(Request{NewEntry(a.Device, a.Name, a.Type, a.Options, 0, 0), a.MakePoint, a.User}, ctx))
	}
}

// trueOrReason follows Salt, where these functions return the tool's complaint.
func trueOrReason(err error) (data.Value, error) {
	if err != nil {
		return fn.Result{Value: err.Error(), Retcode: 1}, nil //nolint:nilerr // The error is the value.
	}
	return true, nil
}

type unmountArgs struct {
	pointArg
	Device string `arg:"device" doc:"unmount this device instead"`
	User   string `arg:"user" doc:"who runs umount"`
}

func unmount(ctx context.Context, _ fn.Env, a unmountArgs) (data.Value, error) {
	m, err := At(Unescape(a.Name))
	if err != nil || m == nil {
		return a.Name + " does not have anything mounted", err
	}
	return trueOrReason(Unmount(ctx, cmp.Or(a.Device, m.Point), a.User))
}

type configArg struct {
	Config string `arg:"config" default:"/etc/fstab" doc:"the file"`
}

func fstab(_ context.Context, _ fn.Env, a configArg) (data.Value, error) {
	entries, err := Fstab(a.Config).Entries()
	result := &data.Map{}
	for _, e := range entries {
		key := escape(e.Point)
		for result.Has(key) { // Each swap area is on "none".
			key += "_"
		}
		result.Set(key, data.MapOf("device", escape(e.Device), "fstype", e.Type, "opts", data.ListOf(e.Options...), "dump", e.Dump, "pass", e.Pass))
	}
	return result, err
}

type entryArgs struct {
	pointArg
	Device string `arg:"device,required" doc:"what is mounted there"`
}

type setArgs struct {
	entryArgs
	Type    string   `arg:"fstype,required" doc:"the type of file system"`
	Options []string `arg:"opts" default:"defaults" doc:"a list, or options with commas between"`
	Dump    int      `arg:"dump" doc:"the fifth field"`
	Pass    int      `arg:"pass_num" doc:"the order of checks at boot"`
	configArg
	Test    bool     `arg:"test" doc:"only say what would happen"`
	MatchOn []string `arg:"match_on" default:"auto" doc:"the fields by which a line is this entry's"`
	Keep    bool     `arg:"not_change" doc:"leave such a line as it is"`
}

func setFstab(ctx context.Context, _ fn.Env, a setArgs) (data.Value, error) {
	update := Update{Fstab(a.Config), NewEntry(a.Device, a.Name, a.Type, a.Options, a.Dump, a.Pass), a.MatchOn, a.Keep}
	outcome, _, err := update.Look()
	if err == nil && !a.Test {
		err = update.Save(ctx)
	}
	return string(outcome), err
}

type removeArgs struct {
	pointArg
	Device *string `arg:"device,required" doc:"what is mounted there, or None for anything"`
	configArg
}

func removeFstab(ctx context.Context, _ fn.Env, a removeArgs) (data.Value, error) {
	return true, Fstab(a.Config).Remove(ctx, a.Name, *cmp.Or(a.Device, new("")))
}
