package grains

import (
	"context"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/lang/data"
)

func (h host) kernelGrains(g *data.Map) {
	g.Set("kernel", h.uname.kernel)
	g.Set("nodename", h.uname.nodename)
	g.Set("kernelrelease", h.uname.release)
	g.Set("kernelversion", h.uname.version)
	g.Set("cpuarch", h.uname.machine)
	if cmdline, ok := h.read("proc/cmdline"); ok {
		g.Set("kernelparams", kernelParams(cmdline))
	}
	if id, ok := h.read("etc/machine-id", "var/lib/dbus/machine-id"); ok {
		g.Set("machine_id", id)
	}
}

// kernelParams returns pairs of name and value. As in Salt, a parameter with a second "=",
// such as root=UUID=..., has the value None.
func kernelParams(cmdline string) *data.List {
	params := &data.List{}
	quoted := false
	for word := range strings.FieldsFuncSeq(cmdline, func(r rune) bool {
		quoted = quoted != (r == '"')
		return !quoted && (r == ' ' || r == '\t' || r == '\n')
	}) {
		parts := strings.Split(strings.ReplaceAll(word, `"`, ""), "=")
		param := data.Tuple{parts[0], nil}
		if len(parts) == 2 {
			param[1] = parts[1]
		}
		params.Items = append(params.Items, param)
	}
	return params
}

func (h host) systemdGrains(ctx context.Context, g *data.Map) {
	if !h.installed("localectl") || !h.installed("systemctl") {
		return
	}
	version, features := "UNDEFINED", ""
	output, ok := h.programs.output(ctx, "systemctl", "--version")
	lines := strings.Split(output+"\n", "\n")
	if words := strings.Fields(lines[0]); ok && len(words) > 1 && words[0] == "systemd" {
		version, features = words[1], lines[1]
	}
	g.Set("systemd", data.MapOf("version", version, "features", features))
}

func (h host) initGrains(g *data.Map) {
	g.Set("init", h.initSystem())
	g.Set("transactional", h.installed("transactional-update"))
}

func (h host) initSystem() string {
	if h.exists("run/systemd/system") {
		return "systemd"
	}
	args := strings.Fields(strings.ReplaceAll(h.text("proc/1/cmdline"), "\x00", " "))
	if len(args) == 0 {
		return "unknown"
	}
	program := args[0]
	if program == "init" {
		program = h.programs.find(program)
	}
	if strings.HasSuffix(program, "bin/init") {
		return h.nameInBinary(program)
	}
	for _, arg := range args {
		if name := path.Base(arg); (name == "supervisord" || name == "dumb-init" || name == "tini") && arg == h.programs.find(name) {
			return name
		}
	}
	if slices.Equal(args, []string{"runit"}) || slices.Contains(args, "/sbin/my_init") {
		return "runit"
	}
	return "unknown"
}

// nameInBinary tells apart the systems that all install themselves as /sbin/init.
func (h host) nameInBinary(program string) string {
	content, _ := fs.ReadFile(h.root, strings.TrimPrefix(program, "/"))
	for i, b := range content {
		if 'A' <= b && b <= 'Z' {
			content[i] += 'a' - 'A' // bytes.ToLower is slow on what is not text.
		}
	}
	text := string(content)
	for _, name := range []string{"upstart", "sysvinit", "systemd"} {
		if strings.Contains(text, name) {
			return name
		}
	}
	return "unknown"
}

// securityGrains adds the state of SELinux and of secure boot.
func (h host) securityGrains(g *data.Map) {
	if h.installed("selinuxenabled") {
		enforce, enabled := h.read("sys/fs/selinux/enforce")
		enabled = enabled && h.exists("etc/selinux/config")
		mode := "Disabled"
		if enabled && enforce == "1" {
			mode = "Enforcing"
		} else if enabled {
			mode = "Permissive"
		}
		g.Set("selinux", data.MapOf("enabled", enabled, "enforced", mode))
	}

	const secureBoot = "SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"
	const efivars, oldEfivars = "sys/firmware/efi/efivars", "sys/firmware/efi/vars"
	g.Set("efi", h.exists(efivars) || h.exists(oldEfivars))
	g.Set("efi-secure-boot", strings.HasSuffix(h.text(path.Join(efivars, secureBoot), path.Join(oldEfivars, secureBoot, "data")), "\x01"))
}
