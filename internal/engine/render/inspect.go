package render

import (
	"fmt"

	"github.com/brine-fleet/brine/internal/lang/charset"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/jinja"
)

// A Recipe says how a text would be rendered, for those who read it without running it.
type Recipe struct {
	Source string // without what an editor on Windows adds
	Stages []string
	Syntax jinja.Syntax
}

// RecipeOf returns the recipe of an SLS file, or with isSLS false that of a Jinja template.
// On an error it still has the Source.
func RecipeOf(text []byte, isSLS bool, opts *data.Map) (r Recipe, err error) {
	j, stages := &job{opts: opts}, []stage{jinjaStage}
	r.Source = string(charset.Clean(text))
	if isSLS {
		j.SLS = "sls"
		if stages, err = pipeline(r.Source, "", opts); err != nil {
			return r, err
		}
	}
	for _, s := range stages {
		r.Stages = append(r.Stages, string(s))
	}
	r.Syntax, err = j.syntax()
	return r, err
}

// CheckEngine reports a template engine that Text does not have.
func CheckEngine(engine string) error {
	if engine != "jinja" && engine != "py" {
		return fmt.Errorf("template engine %q is not available; Brine has jinja and py", engine)
	}
	return nil
}

// CheckFilter reports a Jinja filter, or test, that templates do not have.
func CheckFilter(name string, isTest bool) error { return strictEnvironment().Check(name, isTest) }
