// Package temp is Salt's temp module.
package temp

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/hostos"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// Register adds the module's functions to r.
func Register(r *fn.Registry) {
	fn.Add(r, "temp.file", "Make a new empty file that only its owner can use, and return its path.", file)
	fn.Add(r, "temp.dir", "Make a new directory that only its owner can use, and return its path.", dir)
}

type args struct {
	Suffix string `arg:"suffix" doc:"the end of the name"`
	Prefix string `arg:"prefix" default:"tmp" doc:"the start of the name"`
	Parent string `arg:"parent" doc:"where to make it; by default the system's temporary directory"`
}

func (a args) place() (parent, pattern string, err error) {
	if strings.Contains(a.Suffix, "*") { // The last one in the pattern becomes the random part.
		return "", "", errors.New("suffix must not hold a *")
	}
	parent, err = filepath.Abs(cmp.Or(a.Parent, os.TempDir()))
	return parent, a.Prefix + "*" + a.Suffix, err
}

func file(_ context.Context, _ fn.Env, a args) (data.Value, error) {
	parent, pattern, err := a.place()
	if err != nil {
		return nil, err
	}
	f, err := hostos.CreateTemp(parent, pattern)
	if err != nil {
		return nil, err
	}
	return f.Name(), f.Close()
}

func dir(_ context.Context, _ fn.Env, a args) (data.Value, error) {
	parent, pattern, err := a.place()
	if err != nil {
		return nil, err
	}
	return hostos.MkdirTemp(parent, pattern)
}
