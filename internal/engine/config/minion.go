package config

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/brine-fleet/brine/internal/lang/data"
)

const defaultFailbackInterval = time.Minute

// Minion is the configuration of a minion, and of salt-call.
type Minion struct {
	Common
	IsSyndic bool   // LoadSyndic made it
	ID       string `key:"id"`

	Masters               []string      `key:"master" default:"salt"` // each as host:port
	MasterFingers         []string      `key:"master_finger" default:"''"`
	MasterType            string        `key:"master_type" default:"str" oneof:"str failover disable"`
	RandomMaster          bool          `key:"random_master" default:"false"`
	MasterFailback        bool          `key:"master_failback" default:"false"`
	FailbackInterval      time.Duration `key:"master_failback_interval" default:"0"` // never 0 once loaded
	AcceptanceWaitTime    time.Duration `key:"acceptance_wait_time" default:"10"`
	AcceptanceWaitTimeMax time.Duration `key:"acceptance_wait_time_max" default:"0"`
	RejectedRetry         bool          `key:"rejected_retry" default:"false"`
	AutosignGrains        []string      `key:"autosign_grains"`
	SourceAddress         string        `key:"source_address" default:"''"`
	FileClient            string        `key:"file_client" default:"remote" oneof:"remote local"`

	Grains             *data.Map `key:"grains" default:"{}"` // only the configured ones; never nil
	GrainsFile         string
	GrainsRefreshEvery time.Duration `key:"grains_refresh_every" default:"0" unit:"1m" max:"1000000"`
	GrainsBlacklist    []string      `key:"grains_blacklist" default:"[]"`

	MineEnabled  bool          `key:"mine_enabled" default:"true"`
	MineInterval time.Duration `key:"mine_interval" default:"60" unit:"1m" max:"1000000"`

	StopGrace    time.Duration `key:"stop_grace" default:"10"`
	RestartGrace time.Duration `key:"restart_grace" default:"60"`
	RestartWait  time.Duration `key:"restart_wait" default:"30" min:"1" max:"3600"`

	DisableModules   []string `key:"disable_modules" default:"[]"`
	WhitelistModules []string `key:"whitelist_modules" default:"[]"`
}

// minionInputs declares the keys that only feed other settings.
type minionInputs struct {
	MasterPort    int           `key:"master_port" default:"4506" min:"1" max:"65535"`
	Shuffle       bool          `key:"master_shuffle" default:"false"` // the older name of random_master
	AliveInterval time.Duration `key:"master_alive_interval" default:"0"`
	CacheID       bool          `key:"minion_id_caching" default:"true"`
	LowercaseID   bool          `key:"minion_id_lowercase" default:"false"`
	RemoveDomain  data.Value    `key:"minion_id_remove_domain" default:"false"` // True, or one domain
	AppendDomain  string        `key:"append_domain"`
}

// LoadMinion reads dir/minion and what it includes. Overrides, which may be nil, come from the
// command line and win over the files. An error is an *Error.
func LoadMinion(dir string, overrides *data.Map) (*Minion, error) {
	return loadMinion(dir, overrides, hostID)
}

func loadMinion(dir string, overrides *data.Map, generateID func() string) (*Minion, error) {
	return newLoader(dir, "minion").minion(overrides, generateID)
}

func (l *loader) minion(overrides *data.Map, generateID func() string) (*Minion, error) {
	m, inputs := &Minion{GrainsFile: filepath.Join(l.dir, "grains")}, &minionInputs{}
	if err := l.load(&m.Common, overrides, m, inputs); err != nil {
		return nil, err
	}
	if err := l.vetGrainsFile(m.GrainsFile); err != nil {
		return nil, err
	}
	if err := l.resolveMasters(m, inputs); err != nil {
		return nil, err
	}
	if err := l.resolveID(m, inputs, generateID); err != nil {
		return nil, err
	}
	m.Warnings, m.Stamp = l.warnings, l.stamp
	return m, nil
}

func (l *loader) resolveMasters(m *Minion, inputs *minionInputs) error {
	m.MasterFingers = slices.DeleteFunc(m.MasterFingers, func(finger string) bool { return finger == "" })
	m.RandomMaster = m.RandomMaster || inputs.Shuffle
	m.FailbackInterval = cmp.Or(m.FailbackInterval, inputs.AliveInterval, defaultFailbackInterval)
	if m.MasterType == "disable" {
		m.Masters, m.FileClient = nil, "local"
	}
	if len(m.Masters) == 0 && m.FileClient == "remote" {
		return l.badKey("master", "the list is empty")
	}
	var addresses []string
	for _, name := range m.Masters {
		if name == "" && m.FileClient == "local" {
			continue
		}
		address, ok := masterAddress(name, inputs.MasterPort)
		if !ok {
			return l.badKey("master", fmt.Sprintf("got %q, want host or host:port; write several as a list", name))
		}
		if !slices.Contains(addresses, address) {
			addresses = append(addresses, address)
		}
	}
	m.Masters = addresses
	return nil
}

// masterAddress turns host, host:port, an IPv6 address, [address] or [address]:port into host:port.
func masterAddress(name string, defaultPort int) (string, bool) {
	host, port, err := net.SplitHostPort(name)
	if err != nil {
		host, port = name, strconv.Itoa(defaultPort)
		if strings.HasPrefix(name, "[") && strings.HasSuffix(name, "]") {
			host = name[1 : len(name)-1]
		}
	}
	if address, err := netip.ParseAddr(host); err == nil {
		host = address.String()
	} else if host == "" || strings.ContainsFunc(host, notInHostName) {
		return "", false
	}
	number, err := strconv.ParseUint(port, 10, 16)
	return net.JoinHostPort(host, strconv.FormatUint(number, 10)), err == nil && number > 0
}

func notInHostName(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune(".-_", r)
}
