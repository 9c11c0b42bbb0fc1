package config

import "github.com/brine-fleet/brine/internal/lang/data"

// StateOutput holds how commands print a state run.
type StateOutput struct {
	StateOutputMode    string   `key:"state_output" oneof:"full terse mixed changes filter full_id terse_id mixed_id changes_id filter_id"`
	StateVerbose       *bool    `key:"state_verbose"`        // true if unset
	StateOutputProfile *bool    `key:"state_output_profile"` // true if unset
	StateOutputDiff    bool     `key:"state_output_diff"`
	StateOutputPercent bool     `key:"state_output_pct"`
	StateTabular       bool     `key:"state_tabular"`
	StateOutputExclude []string `key:"state_output_exclude"`
	StateOutputTerse   []string `key:"state_output_terse"`
}

// stateOpts declares the keys that a state run reads from Opts.
type stateOpts struct {
	Failhard    bool     `key:"failhard"`
	AutoOrder   bool     `key:"state_auto_order"`
	TopSaltenv  string   `key:"state_top_saltenv"`
	TopMerging  string   `key:"top_file_merging_strategy" oneof:"merge same merge_all"`
	DefaultTop  string   `key:"default_top"`
	EnvOrder    []string `key:"env_order"`
	LockSaltenv bool     `key:"lock_saltenv"`
	Events      bool     `key:"state_events"`
	Autoload    bool     `key:"autoload_dynamic_modules"`
}

// StateOptions returns the settings for state runs that a master's files make, which win over its minions' own.
func (c *Common) StateOptions() *data.Map {
	options := &data.Map{}
	for _, key := range []string{
		"renderer", "failhard", "state_top", "state_top_saltenv", "state_auto_order", "top_file_merging_strategy", "env_order",
		"default_top", "jinja_env", "jinja_sls_env", "jinja_lstrip_blocks", "jinja_trim_blocks", "state_events",
	} {
		if c.Where(key) != "" {
			options.Set(key, c.Opts.Value(key))
		}
	}
	return options
}
