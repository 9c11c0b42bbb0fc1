// Package alternatives is Salt's alternatives module, for the links that update-alternatives keeps.
package alternatives

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// Register adds the module's functions to r.
func Register(r *fn.Registry) { module{dir: "/etc/alternatives"}.register(r) }

type module struct{ dir string }

func (m module) register(r *fn.Registry) {
	fn.Add(r, "alternatives.show_current", "Return the path that an alternative stands for, or False.", m.showCurrent)
}

type nameArg struct {
	Name string `arg:"name,required" doc:"the alternative, such as editor"`
}

func (m module) showCurrent(_ context.Context, _ fn.Env, a nameArg) (data.Value, error) {
	if strings.Contains(a.Name, "/") {
		return nil, fmt.Errorf("alternative %q: want a name, with no slash", a.Name)
	}
	if target, err := os.Readlink(filepath.Join(m.dir, a.Name)); err == nil {
		return target, nil
	}
	return false, nil
}
