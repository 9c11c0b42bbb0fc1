package schedule

import (
	"errors"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// IsSetting reports whether a name in a schedule is that of a setting for all its jobs.
func IsSetting(name string) bool {
	return slices.Contains([]string{"enabled", "splay", "skip_during_range", "skip_function"}, name)
}

// isSalts reports whether a job is one that Salt's minion writes into its saved schedule, for work
// that Brine's does without one.
func isSalts(name string) bool {
	return slices.ContainsFunc([]string{"__mine_interval", "__master_alive", "__master_failback", "__ping_master", "__update_grains"},
		func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// Read parses d with the settings of its schedule. It returns no Entry for what is not a job.
func Read(d config.Definition, all []config.Definition, whens *data.Map) (*Entry, error) {
	switch isItem, err := d.Check(); {
	case d.Name == "skip_function":
		return nil, errors.New("it is not supported, so nothing runs in place of a job that is skipped")
	case !isItem || IsSetting(d.Name) || isSalts(d.Name):
		return nil, err
	}
	if own, isMap := d.Value.(*data.Map); isMap {
		own = own.Copy()
		for _, setting := range all {
			if (setting.Name == "splay" || setting.Name == "skip_during_range") && own.Value(setting.Name) == nil {
				own.Set(setting.Name, setting.Value)
			}
		}
		d.Value = own
	}
	return Parse(d.Name, d.Value, whens)
}

// Whens returns the named times in grains and pillars, of which the later wins.
func Whens(sources ...*data.Map) *data.Map {
	all := &data.Map{}
	for _, source := range sources {
		named, _ := source.Value("whens").(*data.Map)
		all.Update(named)
	}
	return all
}
