package pkg

import (
	"cmp"

	"github.com/brine-fleet/brine/internal/builtin/hosttool"
	"github.com/brine-fleet/brine/internal/builtin/modules/cmd"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// Options are the arguments that Salt's package functions and states pass on to the package manager.
// As in Salt, one that belongs to another package manager has no effect.
type Options struct {
	FromRepo     []string   `arg:"fromrepo,keyword" alias:"repo" doc:"take packages from this repository; apt: a release, such as bookworm-backports"`
	SkipVerify   bool       `arg:"skip_verify,keyword" doc:"accept packages that are not signed"`
	Normalize    bool       `arg:"normalize,keyword" default:"true" doc:"drop the host's own architecture from names"`
	IgnoreEpoch  *bool      `arg:"ignore_epoch,keyword" doc:"compare versions without epochs; by default, if the wanted version has no epoch, < or >"`
	UpdateHolds  *bool      `arg:"update_holds,keyword" doc:"move a held package to the wanted version, and hold it there; by default, only with apt"`
	DownloadOnly bool       `arg:"downloadonly,keyword" alias:"download_only" doc:"fetch the packages, but do not install them"`
	Env          data.Value `arg:"env,keyword" doc:"variables for the package manager: a map, or a list of maps"`
	VerifySSL    bool       `arg:"verify_ssl,keyword" default:"true" doc:"check the certificate of an https address in sources"`

	InstallRecommends *bool `arg:"install_recommends,keyword" doc:"apt: whether to install recommended packages"`
	CacheValidTime    int   `arg:"cache_valid_time,keyword" doc:"apt: do not refresh lists that are younger than this many seconds"`
	ForceYes          bool  `arg:"force_yes,keyword" doc:"apt: agree to dangerous things, such as removing essential packages"`
	ForceConfNew      bool  `arg:"force_conf_new,keyword" doc:"apt: replace edited configuration files by the package's"`
	OnlyUpgrade       bool  `arg:"only_upgrade,keyword" doc:"apt: do not install a package that is absent"`
	AllowDowngrades   bool  `arg:"allow_downgrades,keyword" doc:"apt: let an upgrade move to older versions"`
	DistUpgrade       *bool `arg:"dist_upgrade,keyword" doc:"apt, zypper: let an upgrade add and remove packages"`

	EnableRepo      []string `arg:"enablerepo,keyword" doc:"dnf: repositories to use although they are disabled"`
	DisableRepo     []string `arg:"disablerepo,keyword" doc:"dnf: repositories not to use"`
	DisableExcludes string   `arg:"disableexcludes,keyword" doc:"dnf: ignore the excludes of main, all or a repository"`
	SetOpt          []string `arg:"setopt,keyword" doc:"dnf: settings, as name=value"`
	Exclude         []string `arg:"exclude,keyword" doc:"dnf: packages to leave out of an upgrade"`
	Security        bool     `arg:"security,keyword" doc:"dnf: only upgrades that fix security faults"`
	Minimal         bool     `arg:"minimal,keyword" doc:"dnf: upgrade no further than advisories require"`
	Obsoletes       bool     `arg:"obsoletes,keyword" default:"true" doc:"dnf: let an upgrade replace obsolete packages"`

	NoRecommends        bool `arg:"no_recommends,keyword" doc:"zypper: do not install recommended packages"`
	IgnoreRepoFailure   bool `arg:"ignore_repo_failure,keyword" doc:"zypper: carry on without a repository that cannot be read"`
	ResolveCapabilities bool `arg:"resolve_capabilities,keyword" doc:"ignored: a name may always be one that a package provides"`
	AllowVendorChange   bool `arg:"allowvendorchange,keyword" doc:"zypper: let a package pass to another vendor"`
	NoVendorChange      bool `arg:"novendorchange,keyword" default:"true" doc:"zypper: False means allowvendorchange"`
	GPGAutoImport       bool `arg:"gpgautoimport,keyword" doc:"zypper: trust the keys that repositories offer"`

	SysUpgrade *bool `arg:"sysupgrade,keyword" doc:"pacman: upgrade everything while installing; by default, if the lists were refreshed"`
}

// Defaults returns the Options of a call that gives none.
func Defaults() Options {
	return Options{Normalize: true, VerifySSL: true, NoVendorChange: true, Obsoletes: true}
}

func (o Options) check() error {
	_, err := cmd.Variables(o.Env)
	return cmp.Or(err, hosttool.CheckOperand("fromrepo", o.FromRepo...))
}

// valueOr returns an optional argument, or its default.
func valueOr(given *bool, otherwise bool) bool {
	if given == nil {
		return otherwise
	}
	return *given
}

// when returns args if the condition holds.
func when(condition bool, args ...string) []string {
	if condition {
		return args
	}
	return nil
}

// each repeats an option, such as "--repo=", for every value. Commas also separate values.
func each(option string, values []string) []string {
	var args []string
	for _, value := range data.SplitCommas(values...) {
		args = append(args, option+value)
	}
	return args
}
