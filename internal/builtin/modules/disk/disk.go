// Package disk is Salt's disk module: how full file systems are, and what block devices hold.
package disk

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/brine-fleet/brine/internal/builtin/hosttool"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/process"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// Register adds the module's functions to r.
func Register(r *fn.Registry) {
	fn.Add(r, "disk.usage", "Return the size and use of each mounted file system.", usage)
	fn.Add(r, "disk.inodeusage", "Return the inodes of each mounted file system.", inodeUsage)
	fn.Add(r, "disk.percent", "Return how full each mounted file system is, or one of them.", percent)
	fn.Add(r, "disk.blkid", "Return the labels, UUIDs and types of block devices.", blkid)
}

// A mount is one line of df. Its figures stay text, as in Salt.
type mount struct{ filesystem, total, used, free, percent, path string }

// Both the file system and the mount point may hold spaces, so a line is read from its percentage.
var dfLine = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^(.+?) +(\S+) +(\S+) +(\S+) +(\d+%|-) +(/.*)$`)
})

func parseDF(output string) []mount {
	var mounts []mount
	for _, m := range dfLine().FindAllStringSubmatch(output, -1) {
		mounts = append(mounts, mount{strings.Join(strings.Fields(m[1]), " "), m[2], m[3], m[4], m[5], m[6]})
	}
	return mounts
}

// df describes each mount under its path.
func df(ctx context.Context, flags string, describe func(mount) data.Value) (*data.Map, error) {
	const allowed = "aBhHiklPtTxv"
	if strings.Trim(flags, allowed) != "" {
		return nil, fmt.Errorf("invalid flag in %q: want letters from %s", flags, allowed)
	}
	output, err := hosttool.Read(ctx, "df", "-Pk"+flags)
	if err != nil {
		return nil, err
	}
	mounts := &data.Map{}
	for _, m := range parseDF(output) {
		mounts.Set(m.path, describe(m))
	}
	return mounts, nil
}

type flagsArgs struct {
	Flags string `arg:"args" doc:"df's flags without a dash, such as al"`
}

func usage(ctx context.Context, _ fn.Env, a flagsArgs) (data.Value, error) {
	return df(ctx, a.Flags, func(m mount) data.Value {
		return data.MapOf("filesystem", m.filesystem, "1K-blocks", m.total, "used", m.used, "available", m.free, "capacity", m.percent)
	})
}

func inodeUsage(ctx context.Context, _ fn.Env, a flagsArgs) (data.Value, error) {
	return df(ctx, "i"+a.Flags, func(m mount) data.Value {
		return data.MapOf("inodes", m.total, "used", m.used, "free", m.free, "use", m.percent, "filesystem", m.filesystem)
	})
}

type percentArgs struct {
	Path string `arg:"args" doc:"a mount point; all if absent"`
}

func percent(ctx context.Context, env fn.Env, a percentArgs) (data.Value, error) {
	all, err := df(ctx, "", func(m mount) data.Value { return m.percent })
	if err != nil || a.Path == "" {
		return all, err
	}
	if one, ok := all.Get(a.Path); ok {
		return one, nil
	}
	env.Notify(fmt.Sprintf("Partition '%s' does not exist", a.Path))
	return &data.Map{}, nil
}

type blkidArgs struct {
	Device string `arg:"device" doc:"one device; all if absent"`
	Token  string `arg:"token" doc:"keep devices with this tag, such as TYPE=ext4; ignored with device"`
}

func blkid(ctx context.Context, _ fn.Env, a blkidArgs) (data.Value, error) {
	if err := errors.Join(hosttool.CheckOperand("device", a.Device), hosttool.CheckOperand("token", a.Token)); err != nil {
		return nil, err
	}
	var args []string
	if a.Device != "" {
		args = []string{a.Device}
	} else if a.Token != "" {
		args = []string{"-t", a.Token}
	}
	out, err := hosttool.Run(ctx, "blkid", args...) // It exits with 2 if it finds nothing.
	if err != nil {
		return nil, err
	}
	return parseBlkid(out.Stdout), nil
}

func parseBlkid(output string) *data.Map {
	devices := &data.Map{}
	for line := range strings.Lines(output) {
		device, rest, ok := strings.Cut(line, ": ")
		if !ok {
			continue
		}
		words, _ := process.SplitWords(rest)
		tags := &data.Map{}
		for _, word := range words {
			name, value, _ := strings.Cut(word, "=")
			tags.Set(name, value)
		}
		devices.Set(device, tags)
	}
	return devices
}
