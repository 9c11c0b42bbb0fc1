package config

import (
	"strings"
	"testing"
)

func TestConsulSettings(t *testing.T) {
	for text, want := range map[string]Consul{
		"consul.port: unread": {},
		"cache: consul\nconsul.token: None\nconsul.dc: None\nconsul.verify: True": {
			Host: "127.0.0.1", Port: 8500, Scheme: "http", Consistency: "default",
		},
		"cache: consul\nconsul.host: '::1'\nconsul.port: 1\nconsul.token: t\nconsul.dc: d\nconsul.verify: False": {
			Host: "::1", Port: 1, Token: "t", Scheme: "http", Consistency: "default", Datacenter: "d", SkipVerify: true,
		},
		"cache: consul\nconsul.scheme: https\nconsul.consistency: stale\nconsul.verify: /ca.pem": {
			Host: "127.0.0.1", Port: 8500, Scheme: "https", Consistency: "stale", CAFile: "/ca.pem",
		},
	} {
		m, err := LoadMaster(tree(t, "master", text))
		must(t, err)
		equal(t, text, m.Consul, want)
	}
}

func TestBadCacheSettingsAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"cache: redis": `master:1: cache: got "redis", want one of localfs, consul`,
		"cache: consul\nconsul.host: https://far":    "master:2: consul.host: want a name",
		"cache: consul\nconsul.scheme: unix":         "consul.scheme",
		"cache: consul\nconsul.consistency: often":   "consul.consistency",
		"cache: consul\nconsul.verify: maybe":        "consul.verify",
		"cache: consul\nconsul.token: [hunter2]":     "consul.token",
		"cache: consul\nconsul.token: |\n hunter2\n": "consul.token",
	} {
		_, err := LoadMaster(tree(t, "master", text))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}
