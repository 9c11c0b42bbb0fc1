package debconf

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/brine-fleet/brine/internal/builtin/deb822"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// A Database is what debconf knows. It is read directly: debconf's own programs are slow, and lock it.
type Database struct {
	questions map[string]deb822.Paragraph
	templates func() (map[string]deb822.Paragraph, error) // large, and seldom needed
}

// Open reads the databases that debconf.conf(5) names.
func Open() (*Database, error) {
	content, err := os.ReadFile("/etc/debconf.conf")
	if err != nil {
		return nil, fmt.Errorf("debconf is not installed: %w", err)
	}
	stores := map[string]deb822.Paragraph{}
	var config, templates string
	for p := range deb822.Paragraphs(string(content)) {
		if stores[p.Get("Name")] = p; config == "" {
			config, templates = p.Get("Config"), p.Get("Templates")
		}
	}
	db := &Database{templates: sync.OnceValues(func() (map[string]deb822.Paragraph, error) { return readStore(stores, templates) })}
	db.questions, err = readStore(stores, config)
	return db, err
}

// readStore reads a file, or a stack of them in which the first to have a name wins.
func readStore(stores map[string]deb822.Paragraph, name string) (map[string]deb822.Paragraph, error) {
	layers := []string{name}
	if stores[name].Get("Driver") == "Stack" {
		layers = strings.Fields(strings.ReplaceAll(stores[name].Get("Stack"), ",", " "))
	}
	items := map[string]deb822.Paragraph{}
	for _, layer := range slices.Backward(layers) {
		if driver := stores[layer].Get("Driver"); driver != "File" {
			return nil, fmt.Errorf("debconf's database %q has the driver %q; only File can be read", layer, driver)
		}
		content, err := os.ReadFile(stores[layer].Get("Filename"))
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) { // Only root sees passwords.
			return nil, err
		}
		for p := range deb822.Paragraphs(string(content)) {
			items[p.Get("Name")] = p
		}
	}
	delete(items, "")
	return items, nil
}

func (db *Database) template(question deb822.Paragraph) (deb822.Paragraph, error) {
	templates, err := db.templates()
	return templates[question.Get("Template")], err
}

// value returns the answer to a question, or its default.
func (db *Database) value(question deb822.Paragraph) (string, error) {
	if value, found := question.Lookup("Value"); found {
		return value, nil
	}
	template, err := db.template(question)
	return template.Get("Default"), err
}

// Has reports whether debconf already holds an answer.
func (db *Database) Has(a Answer) (bool, error) {
	question, found := db.questions[a.Question]
	if a.Type == "seen" {
		return strings.Contains(question.Get("Flags"), "seen") == (a.Value == "true"), nil
	}
	if !found || !slices.Contains(strings.Split(question.Get("Owners"), ", "), a.Package) {
		return false, nil
	}
	value, err := db.value(question)
	return value == strings.TrimSpace(a.Value), err
}

// selections gives what debconf-get-selections(1) does, by owner.
func (db *Database) selections(withEmpty bool) (*data.Map, error) {
	byOwner := &data.Map{}
	for _, name := range slices.Sorted(maps.Keys(db.questions)) {
		template, err := db.template(db.questions[name])
		if err != nil {
			return nil, err
		}
		value, _ := db.value(db.questions[name])
		kind := template.Get("Type")
		if kind == "" || kind == "text" || kind == "title" || value == "" && !withEmpty {
			continue
		}
		for owner := range strings.SplitSeq(db.questions[name].Get("Owners"), ", ") {
			if !byOwner.Has(owner) {
				byOwner.Set(owner, &data.List{})
			}
			list := byOwner.Value(owner).(*data.List)
			list.Items = append(list.Items, data.ListOf(name, kind, value))
		}
	}
	return byOwner, nil
}
