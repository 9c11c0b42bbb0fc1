package locale

import (
	"context"
	"os"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/hosttool"
	"github.com/brine-fleet/brine/internal/builtin/textfile"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

const (
	systemdFile = "/etc/locale.conf"
	debianFile  = "/etc/default/locale"
)

// place returns the file and variable that hold the system's locale.
func place(env fn.Env) (path, key string) {
	grains := env.Grains()
	switch family := grains.Value("os_family"); {
	case family == "Debian": // Its localectl may refuse changes, and PAM reads only this file.
		return debianFile, "LANG"
	case grains.Value("init") == "systemd":
	case family == "Suse":
		return "/etc/sysconfig/language", "RC_LANG"
	case family == "Gentoo":
		return "/etc/env.d/02locale", "LANG"
	case family == "RedHat":
		if _, err := os.Stat("/etc/sysconfig/i18n"); err == nil {
			return "/etc/sysconfig/i18n", "LANG"
		}
	}
	return systemdFile, "LANG"
}

// System returns the system's LANG, or "" if it has none.
func System(env fn.Env) (string, error) {
	path, key := place(env)
	text, err := textfile.Text(path)
	value, _ := textfile.Variable(text, key)
	return value, err
}

// MakeSystem sets the system's LANG, and keeps its other locale variables.
func (n Name) MakeSystem(ctx context.Context, env fn.Env) error {
	path, key := place(env)
	text, err := textfile.Text(path)
	if err != nil {
		return err
	}
	switch grains := env.Grains(); {
	case path == systemdFile && grains.Value("init") == "systemd":
		_, err = hosttool.Do(ctx, "localectl", append([]string{"set-locale", "LANG=" + n.String()}, otherVariables(text)...)...)
		return err
	case grains.Value("os_family") == "Gentoo":
		_, err = hosttool.Do(ctx, "eselect", "--brief", "locale", "set", n.String())
		return err
	case path == debianFile && text == "":
		_, _ = hosttool.Run(ctx, "update-locale") // It only writes the file's heading, and may not be installed.
	}
	return textfile.Edit(ctx, path, func(text string) string { return textfile.SetVariable(text, key, `"`+n.String()+`"`) })
}

// otherVariables returns the settings that an older localectl would drop unless it is given them again.
func otherVariables(text string) (settings []string) {
	for line := range strings.Lines(text) {
		if key, _, _ := strings.Cut(strings.TrimSpace(line), "="); key == "LANGUAGE" || (strings.HasPrefix(key, "LC_") && key != "LC_ALL") {
			if value, _ := textfile.Variable(line, key); value != "" {
				settings = append(settings, key+"="+value)
			}
		}
	}
	return settings
}

func getLocale(_ context.Context, env fn.Env, _ struct{}) (data.Value, error) { return System(env) }

func setLocale(ctx context.Context, env fn.Env, a localeArg) (data.Value, error) {
	n, err := Parse(a.Locale)
	if err != nil {
		return nil, err
	}
	return hosttool.Verdict(env, n.MakeSystem(ctx, env))
}
