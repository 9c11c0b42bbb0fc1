package editstate

import (
	"context"
	"errors"

	"github.com/brine-fleet/brine/internal/builtin/filesource"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

type variableArgs struct {
	Defaults *data.Map `arg:"defaults" doc:"variables for the template"`
	Context  *data.Map `arg:"context" doc:"variables that override defaults"`
}

func (a variableArgs) template(engine string) filesource.Template {
	return filesource.Template{Engine: engine, Defaults: a.Defaults, Context: a.Context}
}

// sourceArgs name templates that give the text of an edit.
type sourceArgs struct {
	Source   string     `arg:"source" doc:"a template that gives the text"`
	Hash     string     `arg:"source_hash" doc:"the hash that a source from the web must have"`
	Template data.Value `arg:"template" default:"jinja" doc:"the template engine; None for none"`
	Sources  []string   `arg:"sources" doc:"several templates, instead"`
	Hashes   []string   `arg:"source_hashes" doc:"their hashes, in the same order"`
	variableArgs
}

// render returns the text of each source.
func (a sourceArgs) render(ctx context.Context, env fn.Env) (texts []string, err error) {
	switch {
	case a.Source != "" && len(a.Sources) > 0:
		return nil, errors.New("source and sources are mutually exclusive")
	case a.Hash != "" && len(a.Hashes) > 0:
		return nil, errors.New("source_hash and source_hashes are mutually exclusive")
	case a.Source != "":
		a.Sources, a.Hashes = []string{a.Source}, []string{a.Hash}
	}
	engine := ""
	if data.Truthy(a.Template) {
		engine = data.Str(a.Template)
	}
	for i, url := range a.Sources {
		source := filesource.Source{URL: url, ETag: true} // These states ask for no hash in Salt.
		if i < len(a.Hashes) {
			source.Hash = a.Hashes[i]
		}
		text, err := source.Render(ctx, env, a.template(engine))
		if err != nil {
			return nil, err
		}
		texts = append(texts, text)
	}
	return texts, nil
}
