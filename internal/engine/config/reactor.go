package config

import (
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/yaml"
)

// Reactor holds the master's settings for reacting to events.
type Reactor struct {
	Setting   data.Value    `key:"reactor" default:"[]"`
	Workers   int           `key:"reactor_worker_threads" default:"64" min:"1" max:"100000"` // renders, and runners, at once for each file
	MaxAge    time.Duration `key:"reactor_max_age" default:"3600" min:"1"`
	LoopLimit int           `key:"reactor_loop_limit" default:"30" min:"1"` // rounds in a minute

	Rules []ReactorRule
}

// A ReactorRule gives files to the events whose tags fit a glob.
type ReactorRule struct {
	Tags  string
	Files []string // salt:// URLs or absolute paths, which may be globs
}

// finishReactor reads the rules. One that is malformed costs a warning, and only itself.
func (m *Master) finishReactor(l *loader) error {
	if m.KeepJobs > 0 { // After that, it can no longer be told whether a reaction has started.
		m.MaxAge = min(m.MaxAge, m.KeepJobs)
	}
	file, line := l.sources.find(l.opts, []string{"reactor"})
	skip := func(format string, args ...any) { l.warn(file, line, "reactor: "+fmt.Sprintf(format, args...)) }
	setting := m.Setting
	if path, isPath := setting.(string); isPath {
		text, err := ReadText(path)
		if err == nil {
			setting, err = yaml.Load(text)
		}
		if err != nil {
			skip("nothing is reacted to, since %s cannot be read: %v", path, err)
			return nil
		}
	}
	rules, isList := data.Items(setting)
	if !isList && setting != nil {
		rules = []data.Value{setting}
	}
	for i, rule := range rules {
		byTags, isMap := rule.(*data.Map)
		if !isMap {
			skip("item %d is ignored: got %s, want a glob of tags with a list of files", i+1, data.TypeName(rule))
		}
		for tags, given := range byTags.All() {
			entries, isList := data.Items(given)
			if !isList {
				entries = []data.Value{given}
			}
			kept := ReactorRule{Tags: data.Str(tags)}
			for _, entry := range entries {
				if name, _ := entry.(string); strings.HasPrefix(name, "salt://") || filepath.IsAbs(name) {
					kept.Files = append(kept.Files, name)
				} else {
					skip("%s: %s is ignored: want a salt:// URL or an absolute path", kept.Tags, data.Repr(entry))
				}
			}
			m.Rules = append(m.Rules, kept)
		}
	}
	return nil
}
