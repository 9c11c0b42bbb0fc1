package config

import (
	"fmt"
	"slices"
	"time"

	"github.com/brine-fleet/brine/internal/lang/data"
)

// Pillar holds the settings of pillar.
type Pillar struct {
	PillarRoots          []FileEnv
	StateTop             string `key:"state_top" default:"top.sls"`
	PillarenvFromSaltenv bool   `key:"pillarenv_from_saltenv" default:"false"`

	PillarMergeStrategy    string `key:"pillar_source_merging_strategy" default:"smart" oneof:"smart recurse overwrite aggregate none"`
	PillarMergeLists       bool   `key:"pillar_merge_lists" default:"false"`
	PillarIncludesOverride bool   `key:"pillar_includes_override_sls" default:"false"`
	PillarOpts             bool   `key:"pillar_opts" default:"false"`
	PillarRaiseOnMissing   bool   `key:"pillar_raise_on_missing" default:"false"`

	// Templates and top files see InlinePillar. With MergeInlinePillar, which a minion has unless it
	// is turned off, it is also a part of the result.
	InlinePillar      *data.Map `key:"pillar"`
	MergeInlinePillar bool      `key:"ssh_merge_pillar"`

	ExtPillars        []ExtPillar   // without those that exclude_ext_pillar names
	ExtPillarFirst    bool          `key:"ext_pillar_first" default:"false"`
	GitPillarIncludes bool          `key:"git_pillar_includes" default:"true"`
	PillarCmdTimeout  time.Duration `key:"pillar_cmd_timeout" default:"60" min:"1"`

	DecryptPillar          []string // paths into the pillar
	DecryptPillarDelimiter string   `key:"decrypt_pillar_delimiter" default:"':'"`
}

// An ExtPillar is one external source of pillar, with its arguments as they were written.
type ExtPillar struct {
	Name string
	Args data.Value
}

// pillarInputs declares the keys that only feed other settings.
type pillarInputs struct {
	Roots          *data.Map  `key:"pillar_roots"`
	External       *data.List `key:"ext_pillar" default:"[]"`
	Excluded       []string   `key:"exclude_ext_pillar"`
	SSLVerify      *bool      `key:"git_pillar_ssl_verify"`
	Decrypt        data.Value `key:"decrypt_pillar" default:"[]"`
	DecryptDefault string     `key:"decrypt_pillar_default" default:"gpg" oneof:"gpg"`
	Decrypters     []string   `key:"decrypt_pillar_renderers" default:"[gpg]"`
}

// finish checks and completes what tags cannot.
func (p *Pillar) finish(l *loader) (err error) {
	inputs := &pillarInputs{}
	if err := l.decode(inputs); err != nil {
		return err
	}
	if p.PillarRoots, err = l.fileEnvs("pillar_roots", "/srv/pillar", "/srv/spm/pillar"); err != nil {
		return err
	}
	l.warnIfUnverified("git_pillar_ssl_verify", inputs.SSLVerify)
	if l.opts.Value("ssh_merge_pillar") == nil {
		p.MergeInlinePillar = l.role == "minion"
	}
	for _, item := range inputs.External.Items {
		sources, ok := item.(*data.Map)
		if !ok {
			return l.badKey("ext_pillar", fmt.Sprintf("got an item of type %s, want a name, a colon and its arguments", data.TypeName(item)))
		}
		for key, args := range sources.All() {
			if name := data.Str(key); !slices.Contains(inputs.Excluded, name) {
				p.ExtPillars = append(p.ExtPillars, ExtPillar{name, args})
			}
		}
	}
	return p.readDecrypt(l, inputs)
}

// readDecrypt takes a map of paths to renderers, or a list of such maps and of bare paths.
func (p *Pillar) readDecrypt(l *loader, inputs *pillarInputs) error {
	items, isList := data.Items(inputs.Decrypt)
	if !isList {
		items = []data.Value{inputs.Decrypt}
	}
	for _, item := range items {
		if path, ok := item.(string); ok {
			item = data.MapOf(path, nil)
		}
		paths, ok := item.(*data.Map)
		if !ok {
			return l.badKey("decrypt_pillar", fmt.Sprintf("got %s, want paths into the pillar", data.TypeName(item)))
		}
		for path, renderer := range paths.All() {
			if data.Truthy(renderer) && renderer != "gpg" || !slices.Contains(inputs.Decrypters, "gpg") {
				return l.badKey("decrypt_pillar", "the renderer must be gpg, and be listed in decrypt_pillar_renderers")
			}
			p.DecryptPillar = append(p.DecryptPillar, data.Str(path))
		}
	}
	return nil
}
