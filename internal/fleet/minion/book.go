package minion

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/yaml"
)

// A book holds the minion's own part of the section schedule or beacons: what its configuration
// says, under the changes that functions have made.
//
// Changes are saved to the file that Salt uses. It also holds each item of another file that a
// change has replaced or removed, as it was then. Once that is edited it counts again, so the
// later change wins.
type book struct {
	section, fileName string
	unsaved           *data.Map // by name; None for a removal
}

func (b *book) supersededKey() string { return b.section + "_superseded" }

func (b *book) path(cfg *config.Minion) string {
	pattern, _ := cfg.Opts.Value("default_include").(string)
	if dir := filepath.Dir(pattern); filepath.IsAbs(dir) {
		return filepath.Join(dir, b.fileName)
	} else if pattern != "" {
		return filepath.Join(cfg.ConfigDir, dir, b.fileName)
	}
	return filepath.Join(cfg.ConfigDir, "minion.d", b.fileName)
}

func (b *book) configured(cfg *config.Minion) []config.Definition {
	own := b.path(cfg)
	return cfg.Definitions(b.section, func(path string) bool { return path != own })
}

func indexOf(all []config.Definition, name string) int {
	return slices.IndexFunc(all, func(d config.Definition) bool { return d.Name == name })
}

func without(all []config.Definition, name string) []config.Definition {
	return slices.DeleteFunc(all, func(d config.Definition) bool { return d.Name == name })
}

func (b *book) definitions(cfg *config.Minion) []config.Definition {
	own := b.path(cfg)
	all, saved := b.configured(cfg), cfg.Definitions(b.section, func(path string) bool { return path == own })
	superseded, _ := cfg.FileValues(own).Value(b.supersededKey()).(*data.Map)
	for key, then := range superseded.All() {
		if i := indexOf(all, data.Str(key)); i >= 0 && data.Equal(all[i].Value, then) {
			all = slices.Delete(all, i, i+1)
		} else {
			saved = without(saved, data.Str(key))
		}
	}
	for _, d := range saved {
		all = append(without(all, d.Name), d)
	}
	for key, value := range b.unsaved.All() {
		if all = without(all, data.Str(key)); value != nil {
			all = append(all, config.Definition{Name: data.Str(key), Value: value, Where: "not saved"})
		}
	}
	return all
}

// forgetEdited drops each unsaved change to an item that has since been edited in a file.
func (b *book) forgetEdited(before, after *config.Minion) {
	if b.unsaved.Len() == 0 {
		return
	}
	files := book{section: b.section, fileName: b.fileName}
	then := files.definitions(before)
	for _, d := range files.definitions(after) {
		if i := indexOf(then, d.Name); i < 0 || !data.Equal(then[i].Value, d.Value) {
			b.unsaved.Delete(d.Name)
		}
	}
}

// write saves the changes, and leaves the file's other keys as they are.
func (b *book) write(cfg *config.Minion) error {
	changed, superseded := &data.Map{}, &data.Map{}
	configured, path := b.configured(cfg), b.path(cfg)
	for _, d := range configured {
		superseded.Set(d.Name, d.Value)
	}
	for _, d := range b.definitions(cfg) {
		if i := indexOf(configured, d.Name); i >= 0 && data.Equal(configured[i].Value, d.Value) {
			superseded.Delete(d.Name)
		} else if d.Problem != "" {
			return fmt.Errorf("%s: %s", d.Where, d.Problem)
		} else {
			changed.Set(d.Name, d.Value)
		}
	}
	if _, err := os.Stat(path); err == nil && cfg.FileValues(path) == nil {
		return notIncluded(path)
	}
	values := cfg.FileValues(path).Copy()
	values.Set(b.section, changed)
	if values.Delete(b.supersededKey()); superseded.Len() > 0 {
		values.Set(b.supersededKey(), superseded)
	}
	text, err := yaml.Dump(values, yaml.DumpOptions{Width: -1})
	if err == nil {
		err = os.MkdirAll(filepath.Dir(path), 0o755)
	}
	if err == nil {
		err = savePrivate(path, []byte(text))
	}
	return err
}

func notIncluded(path string) error {
	return fmt.Errorf("changes are saved in %s, which default_include leaves out", path)
}
