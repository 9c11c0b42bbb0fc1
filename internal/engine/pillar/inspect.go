package pillar

import (
	"context"
	"errors"
	"fmt"

	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/engine/files"
)

// CustomExternals returns the names in ext_pillar that are not built in.
func (c *Compiler) CustomExternals() []string { return c.custom }

// A GitTree is the files of one git pillar.
type GitTree struct {
	Name, Env string
	Files     files.Source
}

// GitTrees fetches the git pillars, and returns what each gives to a minion that asks for no environment.
func (c *Compiler) GitTrees(ctx context.Context) (trees []GitTree, err error) {
	for _, r := range c.remotes {
		co := r.choose("base")
		if failed := co.open(ctx); failed != nil {
			err = errors.Join(err, failed)
		} else if co.files != nil {
			trees = append(trees, GitTree{fmt.Sprintf("%s at %s", co.repo, co.ref), co.env, co.files})
		}
	}
	return trees, err
}

// GitKeys returns the settings that give git pillars their defaults.
func GitKeys() []string { return config.GitKeys[remote]("git_pillar_") }
