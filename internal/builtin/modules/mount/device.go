package mount

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/brine-fleet/brine/internal/builtin/hosttool"
)

// tags name a device by what it holds, as in UUID=1234.
var tags = []string{"UUID", "LABEL", "PARTUUID", "PARTLABEL"}

func cutTag(device string) (tag, value string, found bool) {
	tag, value, found = strings.Cut(device, "=")
	tag = strings.ToUpper(tag)
	return tag, strings.Trim(value, `"`), found && slices.Contains(tags, tag)
}

// blkid returns the lines of an answer. That nothing was found is no error.
func blkid(ctx context.Context, args ...string) ([]string, error) {
	out, err := hosttool.Run(ctx, "blkid", args...)
	return strings.FieldsFunc(out.Stdout, func(r rune) bool { return r == '\n' }), err
}

// findDevice returns the first of the paths that a device or tag stands for that passes a test.
// There may be several, as with btrfs. It is an error if there is none at all.
func findDevice(ctx context.Context, device string, wanted func(path string) bool) (path string, found bool, err error) {
	tag, value, isTag := cutTag(device)
	link := device
	if isTag {
		link = filepath.Join("/dev/disk/by-"+strings.ToLower(tag), value)
	}
	path, missing := filepath.EvalSymlinks(link)
	if missing == nil && wanted(path) {
		return path, true, nil
	}
	var paths []string
	if isTag {
		paths, err = blkid(ctx, "-t", tag+"="+value, "-o", "device")
	}
	for _, path := range paths {
		if path = resolve(path); wanted(path) {
			return path, true, nil
		}
	}
	if missing != nil && len(paths) == 0 {
		return "", false, cmp.Or(err, fmt.Errorf("there is no device %s", device))
	}
	return "", false, nil
}

// Convert names a device in another way: as a device, or by uuid, label, partuuid or partlabel.
func Convert(ctx context.Context, device, by string) (string, error) {
	by = strings.ToUpper(by)
	tag, _, isTag := cutTag(device)
	if by == "" || (isTag && tag == by) || (!isTag && by == "DEVICE") {
		return device, nil
	} else if by != "DEVICE" && !slices.Contains(tags, by) {
		return "", fmt.Errorf("mount_by %q: want device, uuid, label, partuuid or partlabel", strings.ToLower(by))
	}
	path, _, err := findDevice(ctx, device, func(string) bool { return true })
	if err = cmp.Or(err, hosttool.CheckOperand("device", path)); err != nil || by == "DEVICE" {
		return path, err
	}
	values, err := blkid(ctx, "-s", by, "-o", "value", path)
	if err != nil || len(values) != 1 {
		return "", cmp.Or(err, fmt.Errorf("device %s has no %s", device, by))
	}
	return by + "=" + values[0], nil
}

// IsBind reports whether the entry shows a folder in a second place.
func (e Entry) IsBind() bool {
	return slices.Contains(e.Options, "bind") || slices.Contains(e.Options, "rbind")
}

// Serves reports whether m is a mount of the entry's device. If that device does not exist it fails,
// so that nothing is unmounted to make room for what cannot be mounted.
func (m Mount) Serves(ctx context.Context, e Entry) (bool, error) {
	_, _, isTag := cutTag(e.Device)
	switch {
	case e.IsBind():
		source, sourceErr := os.Stat(e.Device)
		point, err := os.Stat(m.Point)
		return sourceErr == nil && err == nil && os.SameFile(source, point), cmp.Or(sourceErr, err)
	case m.Device == e.Device, m.Type == "autofs" && slices.Contains(e.Options, "x-systemd.automount"):
		return true, nil
	case isTag, strings.HasPrefix(e.Device, "/") && !strings.HasPrefix(e.Device, "//"):
		_, found, err := findDevice(ctx, e.Device, m.isOn)
		return found, err
	case m.Type == e.Type && !strings.ContainsAny(m.Device+e.Device, ":/") && (slices.Contains(sharedDevices, e.Type) || e.Device == "none"):
		return true, nil // For tmpfs and its kind, the device is any word.
	}
	_, share, isFuse := strings.Cut(e.Device, "#") // as in sshfs#host:/path
	if !isFuse {
		share = e.Device
	}
	return trimSlash(share) == trimSlash(m.Device), nil
}

// isOn allows for the kernel's other names for a device: /dev/root, and a loop device for a file.
func (m Mount) isOn(path string) bool {
	if resolve(m.Device) == path {
		return true
	}
	var stat unix.Stat_t
	if unix.Stat(path, &stat) == nil && stat.Mode&unix.S_IFMT == unix.S_IFBLK {
		device := uint64(stat.Rdev) //nolint:unconvert // Its type varies with the platform.
		return m.number == fmt.Sprintf("%d:%d", unix.Major(device), unix.Minor(device))
	}
	backing, _ := os.ReadFile(filepath.Join("/sys/block", filepath.Base(m.Device), "loop/backing_file"))
	return strings.TrimSpace(string(backing)) == path
}
