// Package check reads a Salt configuration and its trees, and reports what Brine lacks of them.
//
// What Brine has is asked of the parts that would do the work: the registries, the loader of
// configuration, the renderers and the compilers. Nothing of the trees' own code is run, and
// nothing is written but a temporary copy of git remotes.
package check

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/brine-fleet/brine/internal/engine/config"
)

// Options say what to check.
type Options struct {
	ConfigDir string
	CacheDir  string // Salt's master cache; empty for the configured one
	NoRender  bool   // leave the cached minions out
	NoFetch   bool   // leave gitfs and git pillars out
}

// A checker is one run.
type checker struct {
	Options
	*catalog
	found   ledger
	report  Report
	scratch string // stands in for cachedir

	units      map[unitKey]*unit
	queue      []*unit // in the order of their discovery
	vocabulary vocabulary
}

// Run checks a configuration. An error means that the check could not be made.
func Run(ctx context.Context, o Options) (_ *Report, err error) {
	hasMaster, hasMinion := configures(o.ConfigDir, "master"), configures(o.ConfigDir, "minion")
	if !hasMaster && !hasMinion {
		return nil, fmt.Errorf("%s holds no master or minion configuration", o.ConfigDir)
	}
	c := &checker{Options: o, catalog: newCatalog(), units: map[unitKey]*unit{}, vocabulary: newVocabulary()}
	if c.scratch, err = os.MkdirTemp("", "brine-check"); err != nil {
		return nil, err
	}
	defer os.RemoveAll(c.scratch)

	var master *config.Master
	var served, masterless *site
	if hasMaster {
		var review config.Review
		master, review = config.ReviewMaster(o.ConfigDir)
		if c.review(review, Master); master != nil {
			served = c.open(ctx, &master.Common, Master)
		} else {
			c.found.add(lacks("setting", "", "the trees were not read, since the configuration does not load").as(Unchecked), Master, "", 0)
		}
	}
	minion, review := config.ReviewMinion(o.ConfigDir) // Without a file, it gives the defaults of a render.
	if hasMinion {
		c.review(review, Minion)
	}
	if minion != nil && minion.FileClient == "local" {
		masterless = c.open(ctx, &minion.Common, Minion)
	}
	if master != nil {
		c.masterSettings(ctx, master, served)
	}
	if minion != nil && hasMinion {
		c.minionSettings(minion)
	}
	for _, s := range []*site{served, masterless} {
		if s != nil {
			c.externalPillars(s)
		}
	}
	c.readUnits(ctx)
	if master != nil && !o.NoRender {
		if err := c.renderMinions(ctx, served, master, minion); err != nil {
			return nil, err
		}
	}
	c.report.Findings = c.found.sorted()
	return &c.report, ctx.Err()
}

func configures(dir, role string) bool {
	drops, _ := os.ReadDir(filepath.Join(dir, role+".d"))
	_, err := os.Stat(filepath.Join(dir, role))
	return len(drops) > 0 || !errors.Is(err, fs.ErrNotExist)
}
