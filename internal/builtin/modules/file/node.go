package file

import (
	"context"
	"errors"
	"io/fs"
	"syscall"

	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// A Node is a device or a named pipe, as the arguments of mknod give it.
type Node struct {
	Name  string `arg:"name,required" doc:"an absolute path"`
	Type  string `arg:"ntype,required" doc:"c for a character device, b for a block device, p for a named pipe"`
	Major int    `arg:"major" default:"0" doc:"the device's major number"`
	Minor int    `arg:"minor" default:"0" doc:"the device's minor number"`
	ownerArgs
	Mode data.Value `arg:"mode" default:"'0600'" doc:"up to four octal digits"`
}

// Kind returns the node's S_IF constant, and Salt's words for it.
func (n Node) Kind() (format uint32, words string, err error) {
	switch n.Type {
	case "c":
		return syscall.S_IFCHR, "Character device", nil
	case "b":
		return syscall.S_IFBLK, "Block device", nil
	case "p":
		return syscall.S_IFIFO, "Fifo pipe", nil
	}
	return 0, "", fn.SaltError("Node type unavailable: '%s'. Available node types are character ('c'), block ('b'), and pipe ('p')", n.Type)
}

// Make makes the node and the folders above it, and returns the changes.
func (n Node) Make(perms Perms) (*data.Map, error) {
	format, words, err := n.Kind()
	if err == nil {
		err = MakeParents(n.Name, perms.WithMode(Mode{}))
	}
	if err != nil {
		return nil, err
	}
	return data.MapOf("new", words+" "+n.Name+" created."), At(n.Name, false, func(p files.Place) error {
		if err := p.Mknod(format|0o600, uint32(n.Major), uint32(n.Minor)); err != nil {
			return err
		}
		return perms.Apply(p)
	})
}

func mknod(_ context.Context, _ fn.Env, n Node) (data.Value, error) {
	perms, err := ParsePerms(n.User, n.Group, n.Mode)
	if err != nil {
		return nil, err
	}
	n.Name = ExpandHome(n.Name)
	changes, err := n.Make(perms)
	if errors.Is(err, fs.ErrExist) {
		return data.MapOf("name", n.Name, "changes", &data.Map{}, "comment", "File "+n.Name+" exists and cannot be overwritten", "result", false), nil
	}
	return data.MapOf("name", n.Name, "changes", changes, "comment", "", "result", true), err
}

type nameArg struct {
	Name string `arg:"name,required" doc:"a path on the minion"`
}

func isNode(letter string) func(context.Context, fn.Env, nameArg) (data.Value, error) {
	return func(_ context.Context, _ fn.Env, a nameArg) (data.Value, error) {
		m, err := metadataOf(ExpandHome(a.Name), true)
		_, found := m.kind()
		return err == nil && found == letter, nil
	}
}

func deviceNumbers(_ context.Context, _ fn.Env, a nameArg) (data.Value, error) {
	m, _ := metadataOf(ExpandHome(a.Name), true) // Whatever is not a device has zeros.
	return data.Tuple{int(m.Major), int(m.Minor)}, nil
}
