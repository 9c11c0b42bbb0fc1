package config

import (
	"fmt"
	"net"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/brine-fleet/brine/internal/lang/data"
)

// Cache holds the settings of where facts are kept.
type Cache struct {
	CacheDriver string `key:"cache" default:"localfs" oneof:"localfs consul"`
	Consul      Consul // set only if it is the driver
}

// Consul holds the settings of cache: consul.
type Consul struct {
	Host        string `key:"consul.host" default:"127.0.0.1"`
	Port        int    `key:"consul.port" default:"8500" min:"1" max:"65535"`
	Token       string `key:"consul.token"`
	Scheme      string `key:"consul.scheme" default:"http" oneof:"http https"`
	Consistency string `key:"consul.consistency" default:"default" oneof:"default consistent stale"`
	Datacenter  string `key:"consul.dc"` // empty for the agent's own

	// Both come from consul.verify.
	SkipVerify bool
	CAFile     string // empty for the system's authorities
}

func (c *Cache) finish(l *loader) error {
	if c.CacheDriver != "consul" {
		return nil
	}
	return c.Consul.load(l)
}

func (c *Consul) load(l *loader) error {
	// Checked first, since the usual complaint about a type would quote the secret.
	token := l.opts.Value("consul.token")
	if text, ok := token.(string); token != nil && (!ok || strings.ContainsFunc(text, unicode.IsControl)) {
		return l.badKey("consul.token", "want one line of text, or None")
	}
	if err := l.decode(c); err != nil {
		return err
	}
	// Salt's manual gives None as the default, which YAML reads as text.
	for _, setting := range []*string{&c.Token, &c.Datacenter} {
		if *setting == "None" {
			*setting = ""
		}
	}
	if c.Host == "" || (net.ParseIP(c.Host) == nil && strings.ContainsAny(c.Host, ":/@?#[] ")) {
		return l.badKey("consul.host", "want a name or an address alone; the rest goes in consul.scheme and consul.port")
	}
	switch verify := l.opts.Value("consul.verify").(type) {
	case nil:
	case bool:
		c.SkipVerify = !verify
	default:
		if c.CAFile = data.Str(verify); !filepath.IsAbs(c.CAFile) {
			return l.badKey("consul.verify", fmt.Sprintf("got %q, want True, False or the absolute path of a CA file", c.CAFile))
		}
	}
	return nil
}
