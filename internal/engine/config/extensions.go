package config

import (
	"path/filepath"
	"time"

	"github.com/brine-fleet/brine/internal/lang/data"
)

// Extensions holds the settings of extensions.
type Extensions struct {
	ExtensionModules string   `key:"extension_modules" path:"rooted"` // where synced files go
	ModuleDirs       []string `key:"module_dirs" default:"[]"`
	GrainsDirs       []string `key:"grains_dirs" default:"[]"`
	PillarDirs       []string `key:"pillar_dirs" default:"[]"`
	RunnerDirs       []string `key:"runner_dirs" default:"[]"`
	StatesDirs       []string `key:"states_dirs" default:"[]"`
	UtilsDirs        []string `key:"utils_dirs" default:"[]"`

	CleanDynamicModules bool      `key:"clean_dynamic_modules" default:"true"`
	ExtmodWhitelist     *data.Map `key:"extmod_whitelist" default:"{}"`
	ExtmodBlacklist     *data.Map `key:"extmod_blacklist" default:"{}"`
	GrainsDeepMerge     bool      `key:"grains_deep_merge" default:"false"`

	ExtensionPython        string        `key:"extension_python" default:"python3"`
	ExtensionWorkers       int           `key:"extension_workers" default:"8" min:"1" max:"1000"`
	ExtensionIdleTimeout   time.Duration `key:"extension_idle_timeout" default:"60"`
	ExtensionLoadTimeout   time.Duration `key:"extension_load_timeout" default:"30"` // 0 for none, as the next two
	ExtensionGrainsTimeout time.Duration `key:"extension_grains_timeout" default:"30"`
	ExtensionPillarTimeout time.Duration `key:"extension_pillar_timeout" default:"60"`
}

// finish puts synced files under state_dir, where Salt has cachedir: deleting that must not change grains.
func (e *Extensions) finish(l *loader) error {
	if e.ExtensionModules == "" {
		e.ExtensionModules = filepath.Join(data.Str(l.opts.Value("state_dir")), l.role, "extmods")
		l.opts.Set("extension_modules", e.ExtensionModules)
	}
	return nil
}
