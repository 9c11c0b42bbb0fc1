package testmod

import (
	"cmp"
	"context"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// providerOf returns the module of Salt's that stands behind a name on this host. Clients link to its manual.
func providerOf(env fn.Env, module string) string {
	family := data.Str(env.Grains().Value("os_family"))
	var names map[string]string
	switch {
	case module == "pkg":
		names = map[string]string{"Debian": "aptpkg", "RedHat": "yumpkg", "Suse": "zypperpkg", "Alpine": "apkpkg", "Arch": "pacmanpkg"}
	case module == "service" && env.Grains().Value("init") == "systemd":
		return "systemd_service"
	case module == "service":
		names = map[string]string{"Debian": "debian_service", "RedHat": "rh_service", "Alpine": "gentoo_service", "Gentoo": "gentoo_service"}
	}
	anywhere := map[string]string{
		"acl": "linux_acl", "cmd": "cmdmod", "debconf": "debconfmod", "group": "groupadd", "ini": "ini_manage", "locale": "localemod",
		"log": "logmod", "random": "mod_random", "service": "linux_service", "shadow": "linux_shadow", "sys": "sysmod",
		"sysctl": "linux_sysctl", "user": "useradd", "virtualenv": "virtualenv_mod",
	}
	return cmp.Or(names[family], anywhere[module], module)
}

func providers(ctx context.Context, env fn.Env, _ struct{}) (data.Value, error) {
	all, last := &data.Map{}, ""
	for _, function := range env.Functions().List(ctx, env) {
		if module, _, _ := strings.Cut(function, "."); module != last {
			all.Set(providerOf(env, module), module)
			last = module
		}
	}
	return all, nil
}

type providerArgs struct {
	Module string `arg:"module,required" doc:"a name such as pkg"`
}

func provider(ctx context.Context, env fn.Env, a providerArgs) (data.Value, error) {
	if strings.Contains(a.Module, ".") || !env.Functions().Provides(ctx, env, a.Module) {
		return "", nil
	}
	return providerOf(env, a.Module), nil
}
