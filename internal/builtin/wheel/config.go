package wheel

import (
	"context"
	"regexp"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/fleet/master"
	"github.com/brine-fleet/brine/internal/lang/data"
)

const masked = "**********"

// configValues reads the files afresh, as Salt does, so that it shows the nodegroups that are in force.
func configValues(_ context.Context, m *master.Master, _ struct{}) (data.Value, error) {
	cfg, err := config.LoadMaster(m.Config.ConfigDir)
	if err != nil {
		cfg = m.Config
	}
	return withoutSecrets(cfg.Opts), nil
}

func withoutSecrets(opts *data.Map) *data.Map {
	k := masker{
		secretName: regexp.MustCompile(`(?i)pass|pwd?$|secret|token|credential|private|key$|auth(orization)?$|hook$|hook_url$|headers?$|header_dict$|dsn$|^pillar$`),
		userInfo:   regexp.MustCompile(`://[^\s]*@`),
		assignment: regexp.MustCompile(`(?i)((?:pass\w*|pwd|secret|token|key|sig)=)[^\s&;]+`),
	}
	shown := data.NewMap(opts.Len())
	for key, value := range opts.All() {
		switch name := data.Str(key); {
		case name == "nodegroups" || name == "reactor" || strings.HasPrefix(name, "saltgui_"): // Their names are not settings, and front ends show them.
			shown.Set(key, data.Clone(value))
		case name == "external_auth" || name == "token_expire":
			shown.Set(key, k.value(value))
		default:
			shown.Set(key, k.named(name, value))
		}
	}
	return shown
}

// A masker goes by names, since users keep their own settings among the master's. It errs towards hiding.
type masker struct{ secretName, userInfo, assignment *regexp.Regexp }

func (k masker) named(name string, v data.Value) data.Value {
	if _, isSwitch := v.(bool); isSwitch || v == nil || v == "" || !k.secretName.MatchString(name) {
		return k.value(v)
	}
	return masked
}

func (k masker) value(v data.Value) data.Value {
	if items, isList := data.Items(v); isList {
		shown := &data.List{}
		for _, item := range items {
			shown.Items = append(shown.Items, k.value(item))
		}
		return shown
	}
	switch v := v.(type) {
	case string:
		return k.assignment.ReplaceAllString(k.userInfo.ReplaceAllLiteralString(v, "://"+masked+"@"), "${1}"+masked)
	case *data.Map:
		shown := data.NewMap(v.Len())
		for key, value := range v.All() {
			if text, isText := key.(string); isText { // A git remote with settings is a key.
				key = k.value(text)
			}
			shown.Set(key, k.named(data.Str(key), value))
		}
		return shown
	}
	return v
}
