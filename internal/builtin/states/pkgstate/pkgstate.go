// Package pkgstate holds the pkg and pkgrepo states.
package pkgstate

import (
	"context"
	"fmt"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/textfile"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// Register adds the states to r.
func Register(r *state.Registry) {
	addWatching(r, "pkg.installed", "Ensure that packages are installed, perhaps at certain versions.", installed)
	addWatching(r, "pkg.latest", "Ensure that packages are installed at their newest versions.", latest)
	addWatching(r, "pkg.removed", "Ensure that packages are not installed.", remover(false))
	addWatching(r, "pkg.purged", "Ensure that neither packages nor their configuration are installed.", remover(true))
	state.Add(r, "pkg.uptodate", "Ensure that no upgrade is outstanding.", uptodate).Lacks = append(lacking(), "dryrun")
	state.Add(r, "pkg.held", "Ensure that packages are kept at their versions.", held)
	state.Add(r, "pkg.unheld", "Ensure that packages are not held.", unheld)
	state.Add(r, "pkgrepo.managed", "Ensure that a package repository is configured.", textfile.State(repoManaged)).Lacks = []string{"copr", "ppa_auth", "root"}
	state.Add(r, "pkgrepo.absent", "Ensure that a package repository is not configured.", textfile.State(repoAbsent)).Lacks = []string{"copr", "ppa_auth", "root"}
}

func lacking() []string {
	return []string{"root", "diff_attr", "branch", "advisory_ids", "includes", "inclusion_detection"}
}

// addWatching registers a state that reacts to watch by looking again, as Salt's do.
func addWatching[A any](r *state.Registry, name, summary string, look func(context.Context, fn.Env, A) (state.Plan, error)) {
	state.Add(r, name, summary, look).Lacks = lacking()
	state.AddReaction(r, name, look)
}

// isEmptyList tells `pkgs: []`, which asks for nothing, from no pkgs, which asks for name.
func isEmptyList(pkgs data.Value) bool {
	items, isList := data.Items(pkgs)
	return isList && len(items) == 0
}

// remarks collects the sentences of a comment.
type remarks []string

// list adds a sentence about some names, if there are any.
func (r *remarks) list(format string, names []string) {
	if len(names) > 0 {
		*r = append(*r, fmt.Sprintf(format, strings.Join(names, ", ")))
	}
}

// brief is list, but gives only the number of names if there are more than limit.
func (r *remarks) brief(format string, names []string, limit int, countFormat string) {
	if len(names) > limit {
		*r = append(*r, fmt.Sprintf(countFormat, len(names)))
	} else {
		r.list(format, names)
	}
}

func (r remarks) lines() string { return strings.Join(r, "\n") }
