package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/brine-fleet/brine/bench/swarm"
	"github.com/brine-fleet/brine/internal/front/sandbox"
	"github.com/brine-fleet/brine/internal/lang/data"
)

const pillarFiles = 20

// Every file is a template, and renders to a text that no other minion gets.
const pillarTemplate = `{% import_yaml 'defaults.yaml' as defaults %}
{% set os = salt['grains.filter_by'](defaults, default='Debian') %}
NAME:
  host: {{ grains['fqdn'] }}
  package: {{ os.package }}
  workers: {{ grains['num_cpus'] * 2 }}
  listen: {{ grains['ipv4'] | last }}:{{ 8000 + salt['grains.get']('site:rack', 0) }}
  {%- if grains['role'] == 'db' %}
  replication: {enabled: true, site: {{ grains['site']['name'] }}}
  {%- endif %}
  users:
  {%- for name in ['deploy', 'backup', 'monitor'] %}
    {{ name }}:
      uid: {{ 2000 + loop.index }}
      home: {{ os.home }}/{{ name }}
  {%- endfor %}
`

func writePillarTree(dir string) error {
	tree := map[string]string{
		"defaults.yaml": "Debian: {package: app, home: /home}\nRedHat: {package: app-server, home: /export/home}\n",
		"mine.sls":      "mine_functions:\n  address: [{mine_function: grains.get}, fqdn_ip4]\n",
	}
	names := []string{"mine"}
	for n := range pillarFiles {
		name := fmt.Sprint("service", n)
		tree[name+".sls"] = strings.Replace(pillarTemplate, "NAME", name, 1)
		names = append(names, name)
	}
	tree["top.sls"] = "base:\n  '*': [" + strings.Join(names, ", ") + "]\n"
	return writeTree(dir, tree)
}

// pillarFleet times pillar and the mine on the swarm.
func (b *bench) pillarFleet(ctx context.Context) error {
	tree := filepath.Join(b.dir, "pillar")
	if err := writePillarTree(tree); err != nil {
		return err
	}
	fleet, stop, err := b.startSwarm(ctx, "pillar-fleet", data.MapOf("pillar_roots", data.MapOf("base", data.ListOf(tree))), 0)
	if err != nil {
		return err
	}
	defer stop()
	if err := pings(b.swarm, "salt", "-I", "service0:package:app*").run(ctx, fleet); err != nil {
		return err
	}
	if err := b.timeRefresh(ctx, fleet, tree); err != nil {
		return err
	}
	peak, err := memory(fleet.Master.PID(), "VmHWM")
	if err != nil {
		return err
	}
	b.add("The master's peak RSS with those pillars", showMemory(peak), "")

	// A process of its own, so that it is not one of thousands on the swarm's threads.
	reader, err := fleet.AddMinion("reader", nil)
	if err != nil {
		return err
	}
	for name, count := range map[string]int{"role:db": b.count(func(n int) bool { return swarm.Role(n) == "db" }), "role:*": b.swarm} {
		get := check{command: []string{"salt-call", "-c", reader.Dir, "--no-return-event", "mine.get", name, "address", "grain"}, counts: map[string]int{"- 198.": count}}
		took, err := get.time(ctx, fleet, b.runs)
		if err != nil {
			return err
		}
		b.add(fmt.Sprintf("`salt-call mine.get` by grain over %d, giving %d", b.swarm, count), showTime(took), "")
	}
	return nil
}

// timeRefresh changes every minion's pillar, and pings one of them throughout the refresh.
func (b *bench) timeRefresh(ctx context.Context, fleet *sandbox.Fleet, tree string) error {
	defaults := "Debian: {package: new, home: /home}\nRedHat: {package: new, home: /export/home}\n"
	if err := os.WriteFile(filepath.Join(tree, "defaults.yaml"), []byte(defaults), 0o644); err != nil {
		return err
	}
	refreshed := make(chan error, 1)
	began := time.Now()
	var took time.Duration
	go func() {
		err := check{command: []string{"salt", "*", "saltutil.refresh_pillar"}, counts: map[string]int{"True": b.swarm}}.run(ctx, fleet)
		took = time.Since(began)
		refreshed <- err
	}()
	var slowest time.Duration
	for {
		select {
		case err := <-refreshed:
			if err != nil {
				return err
			}
			b.add(fmt.Sprintf("Pillar refresh of %d, %d templates each", b.swarm, pillarFiles), showTime(took), "")
			b.add("The slowest `test.ping` on one minion meanwhile", showTime(slowest), "")
			return pings(b.swarm, "salt", "-I", "service19:package:new").run(ctx, fleet)
		case <-time.After(500 * time.Millisecond):
			sent := time.Now()
			if err := pings(1, "salt", swarm.ID(0)).run(ctx, fleet); err != nil {
				return err
			}
			slowest = max(slowest, time.Since(sent))
		}
	}
}
