package config

import (
	"errors"
	"os"
	"time"

	"github.com/brine-fleet/brine/internal/lang/data"
)

// Master is the configuration of a master, and of the commands that talk to one.
type Master struct {
	Common
	Interface string `key:"interface" default:"0.0.0.0"`
	RetPort   int    `key:"ret_port" default:"4506" min:"0" max:"65535"`
	IPv6      bool   `key:"ipv6" default:"false"`

	MetricsAddress string `key:"metrics_address"` // host:port; empty for none

	AutoAccept        bool   `key:"auto_accept" default:"false"`
	AutosignFile      string `key:"autosign_file" path:"rooted"`
	AutorejectFile    string `key:"autoreject_file" path:"rooted"`
	AutosignGrainsDir string `key:"autosign_grains_dir" path:"rooted"`
	MaxMinions        int    `key:"max_minions" default:"0" min:"0"` // 0 for no limit
	MinionDataCache   bool   `key:"minion_data_cache" default:"true"`

	Timeout     time.Duration `key:"timeout" default:"5"`
	CLISummary  bool          `key:"cli_summary" default:"false"`
	ShowTimeout bool          `key:"show_timeout" default:"true"`
	ShowJid     bool          `key:"show_jid" default:"false"`
	KeepJobs    time.Duration `key:"keep_jobs_seconds" default:"86400"` // 0 for ever

	// In each of these, 0 is no limit.
	KeepJobsMegabytes  int           `key:"keep_jobs_megabytes" default:"2048" min:"0" max:"1000000000"`
	KeepAudit          time.Duration `key:"keep_audit_seconds" default:"7776000"`
	KeepAuditMegabytes int           `key:"keep_audit_megabytes" default:"1024" min:"0" max:"1000000000"`

	AuditArguments bool `key:"audit_arguments" default:"false"`

	BatchSafeLimit int    `key:"batch_safe_limit" min:"0"` // 0 for none
	BatchSafeSize  string `key:"batch_safe_size"`

	Access
	Cache
	Cluster
	Events
	Stock
	Syndic
	Reactor

	WorkerThreads int `key:"worker_threads" default:"5" min:"1" max:"10000"` // pillars that are compiled at once

	// Each maps a regex of minion ids to what those minions may use. MineGet is nil if all may read all.
	Peer    *data.Map `key:"peer"`
	PeerRun *data.Map `key:"peer_run"`
	MineGet *data.Map `key:"mine_get"`

	HeartbeatInterval time.Duration `key:"heartbeat_interval" default:"10" min:"1"`
	StartupGrace      time.Duration `key:"startup_grace" default:"10"`
}

// masterInputs declares the keys that only feed other settings.
type masterInputs struct {
	ID       string        `key:"id"`
	KeepJobs time.Duration `key:"keep_jobs" default:"24" unit:"1h" max:"1000000"`
}

// LoadMaster reads dir/master and what it includes. An error is an *Error.
func LoadMaster(dir string) (*Master, error) { return newLoader(dir, "master").master() }

// ReloadMaster is LoadMaster for one that follows edits. It renews stamp even if the files are
// broken, so that they are not read again until the next edit.
func ReloadMaster(dir string, stamp *Stamp) (*Master, error) {
	cfg, err := LoadMaster(dir)
	if err == nil {
		*stamp = cfg.Stamp
	} else if failure, ok := errors.AsType[*Error](err); ok {
		*stamp = failure.Stamp
	}
	return cfg, err
}

func (l *loader) master() (*Master, error) {
	m, inputs := &Master{}, &masterInputs{}
	if err := l.load(&m.Common, nil, m, inputs); err != nil {
		return nil, err
	}
	// Salt takes 1 and "True" as off. Neither reading is safe to guess for this key.
	if m.AutoAccept && l.opts.Value("auto_accept") != true {
		return nil, l.badKey("auto_accept", "want True or False, without quotes")
	}
	// As in Salt, the older key counts only while the newer one has its default.
	if m.KeepJobs == 24*time.Hour {
		m.KeepJobs = inputs.KeepJobs
	}
	if inputs.ID == "" {
		// Not the FQDN: every command loads this file, and none should wait for DNS.
		host, _ := os.Hostname()
		inputs.ID = host + "_master"
	}
	l.opts.Set("id", inputs.ID)
	l.opts.Set("nodegroups", m.Nodegroups)
	for _, finish := range []func(*loader) error{m.Cache.finish, m.finishCluster, m.finishStock, m.Syndic.finish, m.finishReactor} {
		if err := finish(l); err != nil {
			return nil, err
		}
	}
	m.Warnings, m.Stamp = l.warnings, l.stamp
	return m, nil
}
