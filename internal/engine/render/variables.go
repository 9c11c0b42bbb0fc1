package render

import (
	"path"
	"strings"

	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/jinja"
)

// variables returns what every template of the job can see. A template may change any of them,
// so each list and map is a copy, made when it is first used.
func (j *job) variables() map[string]jinja.Value {
	vars := make(map[string]jinja.Value, 14+j.Context.Len())
	vars["salt"] = functions{job: j}
	vars["saltenv"] = j.Saltenv
	vars["opts"] = lazyCopy(j.opts)
	if j.OwnGrains != nil {
		vars["grains"] = jinja.Lazy(func(*jinja.Context) (jinja.Value, error) { return j.OwnGrains(), nil })
	} else {
		vars["grains"] = jinja.Shared(func(*jinja.Context) (*data.Map, error) { return j.Env.Grains(), nil })
	}
	vars["pillar"] = jinja.Shared(func(c *jinja.Context) (*data.Map, error) { return j.Env.Pillar(c.Ctx) })
	for name, value := range j.Context.All() {
		vars[data.Str(name)] = lazyCopy(value)
	}
	if j.inPipeline || j.SLS != "" {
		j.addPlace(vars)
	}
	return vars
}

func lazyCopy(v data.Value) jinja.Value {
	switch v := v.(type) {
	case *data.Map:
		return jinja.Shared(func(*jinja.Context) (*data.Map, error) { return v, nil })
	case *data.List, data.Tuple:
		return jinja.Lazy(func(*jinja.Context) (jinja.Value, error) { return data.Clone(v), nil })
	}
	return v
}

// addPlace adds the variables that tell a file where it is. As in Salt, one with no SLS name is
// told that it is at the top of the tree.
func (j *job) addPlace(vars map[string]jinja.Value) {
	dir := strings.ReplaceAll(j.SLS, ".", "/")
	if j.Path != "" {
		file := j.Path
		if j.SLS == "" {
			file = path.Base(file)
		}
		dir = path.Dir(file)
		vars["tplpath"], vars["tplfile"], vars["tpldir"], vars["tpldot"] = j.Path, file, dir, joinFolders(dir, ".")
	}
	vars["sls"] = j.SLS
	vars["slspath"], vars["sls_path"] = joinFolders(dir, "/"), joinFolders(dir, "_")
	vars["slsdotpath"], vars["slscolonpath"] = joinFolders(dir, "."), joinFolders(dir, ":")
}

func joinFolders(dir, separator string) string {
	if dir == "." {
		return ""
	}
	return strings.ReplaceAll(dir, "/", separator)
}
