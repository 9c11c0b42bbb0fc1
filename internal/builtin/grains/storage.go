package grains

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/lang/data"
)

func (h host) storageGrains(g *data.Map) {
	devices := h.list("sys/block")
	var disks, ssds []string
	for _, device := range devices {
		dir := path.Join("sys/block", device)
		if target, _ := fs.ReadLink(h.root, dir); strings.HasPrefix(target, "../devices/virtual/") {
			continue
		}
		switch h.text(dir + "/queue/rotational") {
		case "0":
			ssds = append(ssds, device)
		case "1":
			disks = append(disks, device)
		}
	}
	g.Set("disks", data.ListOf(disks...))
	g.Set("ssds", data.ListOf(ssds...))

	if mdstat, ok := h.read("proc/mdstat"); ok {
		g.Set("mdadm", data.ListOf(raidArrays(mdstat)...))
	}
	if h.installed("lvm") {
		g.Set("lvm", h.logicalVolumes(devices))
	}
	zfs := h.exists("sys/module/zfs") && h.installed("zpool")
	g.Set("zfs_support", zfs)
	g.Set("zfs_feature_flags", zfs) // Every ZFS for Linux has them.
}

func raidArrays(mdstat string) []string {
	var arrays []string
	for line := range strings.Lines(mdstat) {
		if name, _, ok := strings.Cut(line, " : "); ok && name != "Personalities" {
			arrays = append(arrays, name)
		}
	}
	slices.Sort(arrays)
	return arrays
}

// logicalVolumes lists the active volumes of each group. Asking lvm would scan every disk.
func (h host) logicalVolumes(devices []string) *data.Map {
	const uuidLength = len("LVM-") + 64 // LVM's own hidden volumes have a suffix.
	var names []string
	for _, device := range devices {
		dir := path.Join("sys/block", device, "dm")
		if uuid := h.text(dir + "/uuid"); strings.HasPrefix(uuid, "LVM-") && len(uuid) == uuidLength {
			// One dash joins group and volume; a dash within either name is doubled.
			names = append(names, strings.NewReplacer("--", "-", "-", "/").Replace(h.text(dir+"/name")))
		}
	}
	slices.Sort(names)

	groups := &data.Map{}
	for _, name := range names {
		group, volume, _ := strings.Cut(name, "/")
		volumes, _ := data.Items(groups.Value(group))
		groups.Set(group, &data.List{Items: append(volumes, volume)})
	}
	return groups
}
