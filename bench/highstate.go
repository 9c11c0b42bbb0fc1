package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/brine-fleet/brine/internal/lang/data"
)

// Each service has a package's worth of files: a template, a plain one and one from pillar.
const serviceStates = `{% from 'map.jinja' import out %}
{{ out }}/NAME.conf:
  file.managed: [source: salt://files/NAME.jinja, template: jinja, makedirs: True, mode: 640]
{{ out }}/NAME.defaults:
  file.managed: [source: salt://files/NAME, require: [file: {{ out }}/NAME.conf]]
{{ out }}/NAME.host:
  file.managed: [contents_pillar: 'NAME:host']
`

const serviceTemplate = `listen {{ pillar.NAME.listen }}
{% for name, user in pillar.NAME.users.items() %}user {{ name }} {{ user.uid }}
{% endfor %}`

// fleetHighstate times a highstate on all of a swarm at once.
func (b *bench) fleetHighstate(ctx context.Context) error {
	const services = 10
	size, dir := min(b.swarm, 1000), filepath.Join(b.dir, "highstate")
	tree := map[string]string{"map.jinja": fmt.Sprintf("{%% set out = %q ~ grains.id %%}", dir+"/out/")}
	var names []string
	for n := range services {
		name := fmt.Sprint("service", n)
		names = append(names, name)
		tree[name+".sls"] = strings.ReplaceAll(serviceStates, "NAME", name)
		tree["files/"+name+".jinja"] = strings.ReplaceAll(serviceTemplate, "NAME", name)
		tree["files/"+name] = strings.Repeat(name+" = default\n", 100)
	}
	tree["top.sls"] = "base:\n  '*': [" + strings.Join(names, ", ") + "]\n"
	if err := errors.Join(writeTree(dir+"/states", tree), writePillarTree(dir+"/pillar")); err != nil {
		return err
	}
	settings := fileRoots(dir + "/states")
	settings.Set("pillar_roots", data.MapOf("base", data.ListOf(dir+"/pillar")))
	fleet, stop, err := b.withSwarm(size).startSwarm(ctx, "highstate-fleet", settings, 0)
	if err != nil {
		return err
	}
	defer stop()
	for _, run := range [][2]string{{"that makes every file", fmt.Sprintf(" (changed=%d)", 3*services)}, {"with nothing to change", ""}} {
		// The swarm's minions share a cache folder, and so the lock that keeps two runs apart.
		c, err := costOf(fleet.Command(ctx, "salt", "*", "state.apply", "concurrent=True"), fmt.Sprintf("Succeeded: %d%s\n", 3*services, run[1]), size)
		if err != nil {
			return err
		}
		peak, err := memory(fleet.Master.PID(), "VmHWM")
		if err != nil {
			return err
		}
		b.add(fmt.Sprintf("A highstate of %d states on a swarm of %d, %s", 3*services, size, run[0]), showTime(c.took)+"; the master's peak is "+showMemory(peak), "")
	}
	return nil
}
