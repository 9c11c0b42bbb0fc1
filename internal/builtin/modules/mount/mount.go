// Package mount is Salt's mount module: mounted file systems, swap, and the fstab.
package mount

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/hosttool"
	"github.com/brine-fleet/brine/internal/engine/process"
)

// A Mount is a mounted file system, as /proc/self/mountinfo describes it.
type Mount struct {
	Point, Device, Type   string
	Options, SuperOptions []string // of this mount, and of the file system in all its mounts

	id, parent, number, root string
}

// Table returns the mounts. Of two on one point, the later hides the earlier.
func Table() ([]Mount, error) {
	text, err := os.ReadFile("/proc/self/mountinfo")
	return parseTable(string(text)), err
}

func parseTable(text string) (mounts []Mount) {
	for line := range strings.Lines(text) {
		head, tail, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " - ")
		mount, system := strings.Split(head, " "), strings.Split(tail, " ") // Not Fields: the device may be empty.
		if len(mount) >= 6 && len(system) >= 3 {
			mounts = append(mounts, Mount{
				id: mount[0], parent: mount[1], number: mount[2], root: Unescape(mount[3]), Point: Unescape(mount[4]),
				Options: strings.Split(mount[5], ","),
				Type:    system[0], Device: Unescape(system[1]), SuperOptions: strings.Split(Unescape(system[2]), ","),
			})
		}
	}
	return mounts
}

// resolve follows links, as far as it can.
func resolve(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return filepath.Clean(path)
}

// At returns what is mounted on a path, or nil.
func At(point string) (*Mount, error) {
	mounts, err := Table()
	if m := at(mounts, filepath.Clean(point)); m != nil { // Following links would touch a server that may be down.
		return m, err
	}
	return at(mounts, resolve(point)), err
}

func at(mounts []Mount, point string) *Mount {
	for _, m := range slices.Backward(mounts) {
		if m.Point == point {
			return &m
		}
	}
	return nil
}

// Holding returns the mount that a path is in, or nil.
func Holding(path string) (*Mount, error) {
	mounts, err := Table()
	for path = resolve(path); ; path = filepath.Dir(path) {
		if m := at(mounts, path); m != nil || path == filepath.Dir(path) {
			return m, err
		}
	}
}

// CheckPoint refuses a mount point that is not an absolute path.
func CheckPoint(point string) error {
	if !filepath.IsAbs(point) {
		return fmt.Errorf("mount point %q: want an absolute path", point)
	}
	return nil
}

// A Request is something to mount.
type Request struct {
	Entry
	MakePoint bool
	User      string // who runs mount, and owns a new mount point
}

// Mount mounts it. With no Device, mount looks the point up in the fstab.
func (r Request) Mount(ctx context.Context) error {
	if err := hosttool.CheckOperand("device", r.Device); err != nil {
		return err
	}
	if err := r.Prepare(); err != nil {
		return err
	}
	command := hosttool.Command{Name: "mount", User: r.User, Args: []string{r.Point}}
	if r.Device != "" {
		var options []string
		options, command.Env = hidePassword(r.Type, r.Options)
		command.Args = []string{"-o", strings.Join(options, ",")}
		if r.Type != "" {
			command.Args = append(command.Args, "-t", r.Type)
		}
		command.Args = append(command.Args, r.Device, r.Point)
	}
	_, err := command.Do(ctx)
	return err
}

// hidePassword moves a share's password to where mount.cifs also looks, out of the list of processes.
func hidePassword(fsType string, options []string) (rest, env []string) {
	if (fsType != "cifs" && fsType != "smb3") || slices.Contains(options, "") { // Two commas stand for one in a password.
		return options, nil
	}
	for _, option := range options {
		if key, password, _ := strings.Cut(option, "="); key == "password" || key == "pass" {
			env = append(env, "PASSWD="+password)
		} else {
			rest = append(rest, option)
		}
	}
	return rest, env
}

// Prepare checks the mount point, and makes it if it is missing and that was asked for.
func (r Request) Prepare() error {
	if err := CheckPoint(r.Point); err != nil || !r.MakePoint {
		return err
	}
	if _, err := os.Lstat(r.Point); !errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err := os.MkdirAll(r.Point, 0o755); err != nil || r.User == "" {
		return err
	}
	owner, err := process.LookupAccount(r.User, "")
	if err != nil {
		return err
	}
	return os.Lchown(r.Point, int(owner.UID), -1)
}

// Remount changes the options of what is mounted there, or else mounts it.
func (r Request) Remount(ctx context.Context) error {
	m, err := At(r.Point)
	if err != nil {
		return err
	}
	if m != nil && !slices.Contains(r.Options, "remount") {
		r.Options = append(slices.Clip(r.Options), "remount")
	}
	return r.Mount(ctx)
}

// Unmount takes a mount point or a device.
func Unmount(ctx context.Context, what, user string) error {
	if err := hosttool.CheckOperand("name", what); err != nil {
		return err
	}
	_, err := hosttool.Command{Name: "umount", Args: []string{what}, User: user}.Do(ctx)
	return err
}
