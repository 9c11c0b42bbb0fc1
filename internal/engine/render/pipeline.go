package render

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/brine-fleet/brine/internal/lang/data"
)

// A stage is one renderer of a pipeline.
type stage string

const (
	jinjaStage stage = "jinja"
	yamlStage  stage = "yaml"
	jsonStage  stage = "json"
	gpgStage   stage = "gpg"
	pyStage    stage = "py"
)

// pipeline returns the renderers for a text, having checked them all, so that a template is not
// run for its effects only to fail on a later name.
func pipeline(text, fallback string, opts *data.Map) ([]stage, error) {
	configured, _ := opts.Value("renderer").(string)
	spec := cmp.Or(fallback, configured, "jinja|yaml")
	if rest, ok := strings.CutPrefix(text, "#!"); ok && !strings.HasPrefix(rest, "/") {
		spec, _, _ = strings.Cut(rest, "\n")
	}
	spec = strings.TrimSpace(spec)
	if format, engine, ok := strings.Cut(spec, "_"); ok && (format == "yaml" || format == "json") {
		spec = engine + "|" + format // Salt's old spelling, such as yaml_jinja.
	}
	stages := make([]stage, 0, 3)
	for part := range strings.SplitSeq(spec, "|") {
		name, arguments, _ := strings.Cut(strings.TrimSpace(part), " ")
		if err := stage(name).check(strings.TrimSpace(arguments), opts); err != nil {
			return nil, err
		}
		stages = append(stages, stage(name))
	}
	return stages, nil
}

// An unknownRenderer is a name from a file's own text, so it stays out of a Brief.
type unknownRenderer string

func (name unknownRenderer) Error() string {
	return fmt.Sprintf("renderer %q is not available; Brine has jinja, yaml, json, gpg and py", string(name))
}

// check refuses a forbidden renderer. Salt skips one, which would pass ciphertext on as a value.
func (s stage) check(arguments string, opts *data.Map) error {
	switch s {
	case yamlStage, jsonStage, gpgStage, pyStage: // As in Salt, these ignore their arguments.
	case jinjaStage:
		if arguments != "" && arguments != "-s" {
			return errors.New("the jinja renderer has no option but -s")
		}
	default:
		return unknownRenderer(s)
	}
	if banned, _ := data.Items(opts.Value("renderer_blacklist")); data.Contains(banned, string(s)) {
		return fmt.Errorf("renderer %q is forbidden by renderer_blacklist", s)
	}
	if allowed, _ := data.Items(opts.Value("renderer_whitelist")); len(allowed) > 0 && !data.Contains(allowed, string(s)) {
		return fmt.Errorf("renderer %q is not in renderer_whitelist", s)
	}
	return nil
}

func (s stage) run(ctx context.Context, j *job, input data.Value) (data.Value, error) {
	if s == pyStage {
		return j.pythonStage(ctx)
	}
	if s == gpgStage {
		plain, err := Decrypt(ctx, j.opts, input)
		if err != nil {
			return nil, &Error{Path: j.Path, Problem: err.Error()}
		}
		return plain, nil
	}
	text, ok := input.(string)
	switch {
	case !ok:
		return nil, &Error{Path: j.Path, Problem: fmt.Sprintf("the %s renderer needs text, but the one before it gave a %s", s, data.TypeName(input))}
	case s == jinjaStage:
		return j.jinja(ctx, text)
	case j.Seals != nil: // A stand-in is not JSON, but JSON is YAML.
		return j.sealedYAML(text)
	case s == yamlStage:
		return j.yaml(text)
	}
	return j.json(text)
}
