// Package pillar compiles a minion's pillar from top files, SLS files and external sources.
//
// A pillar is whole or it is an error. The Error method of such an error is for the operator, and may
// quote files and output; Brief is for logs and minions.
//
// A compiled pillar shares maps and lists with the configuration, the request and itself, so nothing
// here changes a value in place, except for the top level of a map that it has just made.
package pillar

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/top"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/target"
	"github.com/brine-fleet/brine/internal/lang/version"
)

// anyEnv stands for whichever environment is asked for, in pillar_roots and as a git branch.
const anyEnv = "__env__"

// Custom runs the external pillar of a name that is not built in, if there is one. It must not
// change pillar or args. Its error is described to minions only if it has a method Brief() string.
type Custom func(ctx context.Context, env fn.Env, name string, pillar *data.Map, args fn.Args) (result *data.Map, found bool, err error)

// A Compiler compiles pillars. It is safe for concurrent use.
type Compiler struct {
	cfg     *config.Common
	log     *slog.Logger
	merger  merger
	matcher top.Matcher

	roots    files.Source
	rootEnvs []string // base, and then the others as configured

	externals []external // in order, without those in last
	last      []external // the nodegroups pillars, which match on all the rest
	repos     map[repoKey]*files.Repo
	remotes   []*remote
	custom    []string // the names of the externals that are not built in

	mu     sync.Mutex
	warned map[target.Spec]bool
}

// NewCompiler checks the configuration, and reads no file. custom may be nil.
func NewCompiler(cfg *config.Common, custom Custom, log *slog.Logger) (*Compiler, error) {
	c := &Compiler{
		cfg:    cfg,
		log:    log,
		merger: newMerger(cfg.PillarMergeStrategy, cfg.PillarMergeLists),
		roots:  files.NewRoots(cfg.PillarRoots, config.FileRules{}),
		repos:  map[repoKey]*files.Repo{},
		warned: map[target.Spec]bool{},
	}
	for _, env := range cfg.PillarRoots {
		if env.Name == "base" {
			c.rootEnvs = slices.Insert(c.rootEnvs, 0, env.Name)
		} else {
			c.rootEnvs = append(c.rootEnvs, env.Name)
		}
	}
	for _, configured := range cfg.ExtPillars {
		if err := c.addExternal(configured, custom); err != nil {
			return nil, fmt.Errorf("%s: ext_pillar: %s: %w", cfg.Where("ext_pillar"), configured.Name, err)
		}
	}
	return c, nil
}

// Compile returns the pillar of the minion that env stands for. It never calls env.Pillar.
// The caller must Clone the result before changing it.
func (c *Compiler) Compile(ctx context.Context, env fn.Env, r fn.PillarRequest) (*data.Map, error) {
	v, err := c.newView(env, r)
	if err != nil {
		return nil, err
	}
	pillar, err := c.sources(ctx, v, r.Override)
	if err != nil {
		return nil, err
	}
	if c.cfg.PillarOpts {
		opts := v.Opts().Copy()
		opts.Delete("grains")
		opts.Set("saltversion", version.Salt)
		pillar.Set("master", opts)
	}
	if c.cfg.MergeInlinePillar && c.cfg.InlinePillar.Len() > 0 {
		pillar = c.merger.merged(c.cfg.InlinePillar, pillar)
		pillar.Ordered = false
	}
	c.merger.into(pillar, r.Override)
	if err := c.decrypt(ctx, pillar); err != nil {
		return nil, err
	}
	return c.addNodegroups(ctx, v, pillar, r.Override)
}

// sources merges pillar_roots and the external pillars, in the configured order.
func (c *Compiler) sources(ctx context.Context, v *view, override *data.Map) (*data.Map, error) {
	pillar := &data.Map{}
	pillar.Update(override)
	if !c.cfg.ExtPillarFirst {
		if err := c.rootTree(v).addTo(ctx, pillar); err != nil {
			return nil, err
		}
		c.merger.into(pillar, override)
		return c.addExternals(ctx, v, pillar)
	}
	external, err := c.addExternals(ctx, v, pillar.Copy())
	if err != nil {
		return nil, err
	}
	if err := c.rootTree(v.seeing(external)).addTo(ctx, pillar); err != nil {
		return nil, err
	}
	return c.merger.merged(external, pillar), nil
}

// Top returns the merged top files of pillar_roots, as they render for a minion.
func (c *Compiler) Top(ctx context.Context, env fn.Env, r fn.PillarRequest) (data.Value, error) {
	v, err := c.newView(env, r)
	if err != nil {
		return nil, err
	}
	if c.cfg.ExtPillarFirst {
		external, err := c.addExternals(ctx, v, r.Override.Copy())
		if err != nil {
			return nil, err
		}
		v = v.seeing(external)
	}
	merged, err := c.rootTree(v).top(ctx)
	if err != nil {
		return nil, err
	}
	return merged.Data(), nil
}

// environments settles a request's saltenv and pillarenv. Either may be "", for none.
func (c *Compiler) environments(r fn.PillarRequest) (saltenv, pillarenv string, err error) {
	for _, name := range []string{r.Saltenv, r.Pillarenv} {
		// A minion chooses these, and they reach paths, branch names and custom pillars.
		if strings.Contains(name, "..") || strings.IndexAny(name, "-/.") == 0 || len(name) > 255 || strings.ContainsFunc(name, notInEnvName) {
			return "", "", failure(fmt.Errorf("%.80q cannot be the name of an environment", name))
		}
	}
	saltenv = cmp.Or(r.Saltenv, text(c.cfg.Opts, "saltenv"))
	if c.cfg.PillarenvFromSaltenv {
		return saltenv, cmp.Or(r.Pillarenv, saltenv, text(c.cfg.Opts, "pillarenv")), nil
	}
	return saltenv, cmp.Or(r.Pillarenv, text(c.cfg.Opts, "pillarenv")), nil
}

func notInEnvName(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("._-/+@#", r)
}

// text returns an option as text, or "" if it is None.
func text(opts *data.Map, key string) string {
	if value := opts.Value(key); value != nil {
		return data.Str(value)
	}
	return ""
}

// maxWarnings bounds the log, since a template may write a target from each minion's grains.
const maxWarnings = 1000

// warnOfClaim logs, once, that a target hands out pillar by what minions say of themselves.
func (c *Compiler) warnOfClaim(spec target.Spec, where func() string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	// Without a master, the minion can read the whole tree anyway.
	if c.warned[spec] || len(c.warned) == maxWarnings || c.masterless() {
		return
	}
	c.warned[spec] = true
	c.log.Warn("pillar is assigned by a grain, which any minion can claim; assign secrets by id", "file", where(), "target", spec.Expr)
}

func (c *Compiler) masterless() bool { return c.cfg.Opts.Value("__role") == "minion" }
