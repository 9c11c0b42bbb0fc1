package config

import (
	"cmp"
	"errors"
	"reflect"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/lang/data"
)

// lateKeys are Salt's keys that no struct declares, since their features read them from Opts.
const lateKeys = `backup_mode beacons ca_bundle cmd_blacklist_glob cmd_safe cmd_whitelist_glob conf_file config_dir default_include
	enable_dns_grains enable_fqdns_grains enable_gpu_grains enable_lspci environment gather_job_timeout gitfs_saltenv
	global_state_conditions gpg_keydir http_connect_timeout http_max_body http_request_timeout include jinja_env jinja_lstrip_blocks
	jinja_sls_env jinja_trim_blocks keysize log_dir mine_functions no_proxy proxy_host proxy_password proxy_port proxy_username
	renderer_blacklist renderer_whitelist schedule server_id_use_crc sls_list startup_states state_aggregate state_queue top_file verify_ssl
	rest_cherrypy netapi_enable_clients api_pidfile api_logfile gitfs_remotes gitfs_ssl_verify`

// A Review is all that is wrong with a configuration, where a load stops at the first fault.
type Review struct {
	Faults  []*Error  // each stops a daemon; the configuration that comes with them lacks their keys
	Ignored []Setting // Salt's keys that have no effect
}

// A Setting is one key of one file.
type Setting struct {
	Key   string
	Value data.Value
	File  string
	Line  int
}

// ReviewMaster is LoadMaster that goes on after a bad key. The Master is nil if a file cannot be used at all.
func ReviewMaster(dir string) (*Master, Review) { return review(dir, "master", (*loader).master) }

// ReviewMinion is ReviewMaster for a minion. Unlike LoadMinion, it neither looks up an id nor saves one.
func ReviewMinion(dir string) (*Minion, Review) {
	return review(dir, "minion", func(l *loader) (*Minion, error) {
		return l.minion(data.MapOf("minion_id_caching", false), func() string { return "minion" })
	})
}

func review[T any](dir, role string, load func(*loader) (*T, error)) (_ *T, r Review) {
	repairs := &data.Map{}
	for {
		l := newLoader(dir, role)
		l.repairs = repairs
		cfg, err := load(l)
		if err == nil {
			r.Ignored = l.ignored()
			return cfg, r
		}
		fault, _ := errors.AsType[*Error](err)
		fault = cmp.Or(fault, &Error{File: l.mainFile(), Problem: err.Error()})
		r.Faults = append(r.Faults, fault)
		if fault.Key == "" || repairs.Has(fault.Key) {
			return nil, r
		}
		repairs.Set(fault.Key, nil)
		if names, _ := data.Items(l.opts.Value(fault.Key)); fault.Key == "fileserver_backend" {
			// The back ends that Brine has still serve their trees.
			kept := slices.DeleteFunc(slices.Clone(names), func(name data.Value) bool { return FileBackend(data.Str(name)) == "" })
			repairs.Set(fault.Key, &data.List{Items: kept})
		}
	}
}

func (l *loader) ignored() (all []Setting) {
	known := strings.Fields(saltKeys)
	used := slices.Concat(l.declared, strings.Fields(lateKeys), GitKeys[GitFSRemote]("gitfs_"))
	for _, s := range l.sources {
		for key, value := range s.values.All() {
			if name := data.Str(key); slices.Contains(known, name) && !slices.Contains(used, name) {
				all = append(all, Setting{name, value, s.path, s.lines.Of(name)})
			}
		}
	}
	return all
}

// GitKeys returns the keys from which DecodeGitRemote fills a T.
func GitKeys[T any](prefix string) (keys []string) {
	for _, field := range reflect.VisibleFields(reflect.TypeFor[T]()) {
		if name, option, _ := strings.Cut(field.Tag.Get("git"), ","); name != "" && option != "own" {
			keys = append(keys, prefix+name)
		}
	}
	return keys
}
