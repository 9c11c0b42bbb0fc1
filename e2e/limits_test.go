package e2e

import (
	"flag"
	"fmt"
	"go/constant"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// A limit is one row of docs/limits.md.
type limit struct {
	what     string
	constant string // FILE:NAME, below internal
	// pass sends input just past the page's figure n, and checks the refusal. Or else why says why nothing does.
	pass func(f *cappedFleet, n int)
	why  string
	slow bool
}

var slowLimits = flag.Bool("limits.slow", false, "also pass the limits that take seconds to reach")

const (
	tooMany   = "it takes too many to set up; "
	noMessage = "no command sees it; "
)

func limits() []limit {
	return []limit{
		{what: "A file that is read into memory", constant: "engine/files/source.go:MaxRead", pass: passFileSize},
		{what: "A file of configuration, grains, ids or passwords", constant: "engine/config/text.go:maxText", pass: passConfigSize},
		{what: "Files in one configuration", constant: "engine/config/files.go:maxFiles", pass: passConfigFiles},
		{what: "A roster for `brine match`", constant: "front/cli/match.go:maxRoster", pass: passRosterSize},
		{what: "A file that a state edits", constant: "builtin/textfile/textfile.go:maxSize", pass: passEditSize},
		{what: "Files and folders in one environment", constant: "engine/files/walk.go:maxListing", pass: passListing, slow: true},
		{what: "Members of an archive", constant: "builtin/modules/archive/read.go:maxMembers", pass: passArchiveMembers, slow: true},
		{what: "Names of an archive's members", constant: "builtin/modules/archive/read.go:maxNames", pass: passArchiveNames, slow: true},

		{what: "Nesting of a value", constant: "lang/data/value.go:MaxDepth", pass: passValueDepth},
		{what: "Separators in one YAML document", constant: "lang/yaml/load.go:maxSeparators", pass: passSeparators},
		{what: "Values that YAML's aliases add", constant: "lang/yaml/build.go:aliasBudget", pass: passAliases},
		{what: "Slips in one YAML document that are forgiven", constant: "lang/yaml/load.go:maxRepairs", pass: passRepairs},
		{what: "Values in one argument, pillar or return", constant: "lang/data/msgpack.go:maxValues", pass: passValueCount, slow: true},
		{what: "A minion's id", constant: "engine/config/id.go:maxIDBytes", pass: passIDLength},
		{what: "A minion's grains", constant: "fleet/wire/wire.go:MaxGrains", pass: largeArgument("grains.setval", "big")},
		{what: "A minion's pillar", constant: "fleet/wire/wire.go:MaxValue", pass: passPillarSize},
		{what: "A minion's mine", constant: "fleet/wire/wire.go:MaxMine", pass: largeArgument("mine.send", "test.echo")},
		{what: "Functions in one query of the mine", constant: "fleet/master/mine.go:maxMineNames", pass: passMineNames},
		{what: "An answer from the mine or from peers", constant: "fleet/wire/wire.go:MaxValue", pass: passPeerAnswer},

		{what: "A job's arguments", constant: "fleet/wire/wire.go:MaxValue", pass: largeArgument("test.echo")},
		{what: "A return", constant: "fleet/wire/wire.go:MaxValue", pass: passReturnSize},
		{what: "A command's output", constant: "engine/process/output.go:MaxOutput", pass: passOutput},
		{what: "A body for `http.query`", constant: "builtin/modules/httpmod/httpmod.go:maxBody", pass: passHTTPBody},
		{what: "Addresses in a listed network", constant: "builtin/modules/network/cidr.go:1<<maxListedBits", pass: passNetwork},
		{what: "Length of `random.get_str`", constant: "builtin/modules/random/random.go:maxLength", pass: template("{{ salt.random.get_str(PAST) }}", strconv.Itoa)},
		{what: "Nesting of runners", constant: "fleet/master/clients.go:maxCallDepth", pass: passRunnerDepth},
		{what: "Messages that wait for one minion to read", constant: "fleet/master/outbox.go:maxQueued", why: tooMany + "see fleet/master/outbox_test.go"},

		{what: "Length of a target", constant: "lang/target/parse.go:maxLength", pass: longTarget("list", "", "a", "", inMiB)},
		{what: "Text of a target's globs and regexes", constant: "lang/target/parse.go:maxPatterns", pass: longTarget("glob", "", "?", "", inMiB)},
		{what: "Terms, operators and parentheses", constant: "lang/target/parse.go:maxTokens", pass: longTarget("compound", "", "a or ", "a", strconv.Itoa)},
		{what: "Nesting of parentheses, `not` and nodegroups", constant: "lang/target/parse.go:maxNesting", pass: longTarget("compound", "", "( ", "a", strconv.Itoa)},
		{what: "Delimiters in one term", constant: "lang/target/parse.go:maxDelimiters", pass: longTarget("grain", "a", ":a", "", strconv.Itoa)},

		{what: "Nesting of groups", constant: "lang/regex/translate.go:maxNesting", pass: template("{{ 'a'|regex_search('(' * PAST ~ ')' * PAST) }}", strconv.Itoa)},
		{what: "Groups in one regex", constant: "lang/regex/translate.go:maxGroups", pass: template("{{ 'a'|regex_search('(a)' * PAST) }}", strconv.Itoa)},
		{what: "Time for one search", constant: "lang/regex/regex.go:DefaultTimeout", pass: passRegexTime, slow: true},

		{what: "Steps of a render", constant: "lang/jinja/py/thread.go:MaxSteps", pass: template("{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}", strconv.Itoa)},
		{what: "Values that a render makes, kept or not", constant: "lang/jinja/py/thread.go:MaxMemory", pass: template("{% set l = [] %}{% for i in range(99999) %}{% do l.append('x' * 999999) %}{% endfor %}", inMiB)},
		{what: "One string, or the output", constant: "lang/jinja/py/thread.go:MaxText", pass: template("{{ 'x' * PAST }}", inMiB)},
		{what: "Items of one list, tuple, dict or set", constant: "lang/jinja/py/thread.go:MaxItems", pass: template("{{ [0] * PAST }}", strconv.Itoa)},
		{what: "Members of one `range`", constant: "lang/jinja/jinja.go:MaxRange", pass: template("{{ range(PAST) }}", strconv.Itoa)},
		{what: "One integer", constant: "lang/jinja/py/thread.go:MaxIntBits", pass: template("{{ 2 ** PAST }}", strconv.Itoa)},
		{what: "Length of a tuple from `product` and its kin", constant: "engine/render/filters/combinations.go:maxChoices", pass: template("{{ [0]|product(repeat=PAST)|list }}", strconv.Itoa)},
		{what: "Nesting of macro calls and values", constant: "lang/jinja/py/thread.go:MaxDepth", pass: template("{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}", strconv.Itoa)},
		{what: "Nesting of imports, includes and parents", constant: "lang/jinja/jinja.go:MaxLoadDepth", pass: template("{% include 'it.sls' %}", strconv.Itoa)},
		{what: "Nesting of tags, brackets and chained operators", constant: "lang/jinja/syntax/options.go:MaxNesting", pass: passTagDepth},
		{what: "Nesting of renders", constant: "engine/render/render.go:maxNesting", pass: template("{{ salt['slsutil.renderer']('salt://it.sls') }}", strconv.Itoa)},

		{what: "Nesting of `include`", constant: "engine/top/top.go:MaxIncludeDepth", pass: passIncludeDepth},
		{what: "Ties that `require_in`, `use` and their kin add", constant: "engine/sls/invert.go:maxTies", pass: passTies},
		{what: "Nesting of pillar within pillar", constant: "fleet/master/pillar.go:maxRenderDepth", pass: passPillarDepth},

		{what: "Nesting of calls between processes", constant: "engine/extension/call.go:maxNesting", pass: python(`__salt__["slsutil.renderer"](string="{{ salt['it.run']() }}")`, strconv.Itoa)},
		{what: "Processes of one extension at once", constant: "engine/extension/call.go:maxRunning", why: "it takes as many Pythons"},
		{what: "A value from Python", constant: "engine/extension/worker.go:maxMessage", pass: python(`"x" * PAST`, inMiB)},
		{what: "Nesting of a value from Python", constant: "engine/extension/python/brine_bridge/codec.py:MAX_DEPTH", pass: python(`eval("[" * (PAST + 1) + "]" * (PAST + 1))`, strconv.Itoa)},

		{what: "An event's tag", constant: "fleet/wire/events.go:MaxTag", pass: passTagLength},
		{what: "An event's data", constant: "fleet/wire/events.go:MaxEvent", pass: passEventSize},
		{what: "Reactions to one event", constant: "fleet/master/reactor/lane.go:maxReactions", pass: passReactions},
		{what: "Results, or events, that a minion holds for an absent master", constant: "fleet/minion/outbox.go:outboxItems", why: noMessage + "see fleet/minion/outbox_test.go"},
		{what: "Size of what a minion holds for an absent master", constant: "fleet/minion/outbox.go:outboxBytes", why: noMessage + "see fleet/minion/outbox_test.go"},

		{what: "Connections without an accepted key", constant: "fleet/link/room.go:maxStrangers", why: tooMany + "see fleet/link/room_test.go, and the flood below"},
		{what: "Connections of one minion", constant: "fleet/link/room.go:maxOfOneMinion", why: noMessage + "see fleet/link/room_test.go"},
		{what: "Connections of one local user", constant: "fleet/link/localusers.go:maxOfOneUser", why: noMessage + "see fleet/link/localusers_linux_test.go"},
		{what: "What a peer without an accepted key may send", constant: "fleet/link/server.go:strangerBudget", why: noMessage + "see fleet/fleettest/badinput_test.go"},
		{what: "Time for a handshake", constant: "fleet/link/server.go:HandshakeTimeout", why: "it takes a minute"},
		{what: "Keys that wait for acceptance", constant: "fleet/master/keys/keys.go:MaxPending", why: tooMany + "see fleet/master/keys/keys_test.go"},
		{what: "Ids below one syndic", constant: "fleet/master/tree/tree.go:maxMembers", why: tooMany + "see fleet/fleettest/syndic_test.go"},

		{what: "A sign-in", constant: "fleet/stock/envelope.go:maxClear", why: noMessage + "see fleet/stock/envelope_test.go"},
		{what: "A request from an address where no minion has signed in", constant: "fleet/stock/conn.go:smallRequest", why: noMessage + "see fleet/fleettest/stockbadinput_test.go"},
		{what: "Any other request", constant: "fleet/wire/wire.go:MaxMessage", why: noMessage + "see fleet/fleettest/stockbadinput_test.go"},
		{what: "Larger requests at once", constant: "fleet/stock/largeturns.go:maxLargeAtOnce", why: noMessage + "see fleet/fleettest/stockbadinput_test.go"},
		{what: "Requests under one session key", constant: "fleet/stock/account.go:maxNonces", why: "it takes a stock minion"},
		{what: "Time for a subscriber to answer its first job", constant: "fleet/stock/bind.go:probePatience", why: "it takes two minutes"},

		{what: "Headers of a request", constant: "front/api/serve.go:maxHeaderBytes", pass: passHeaders},
		{what: "Fields of a form", constant: "front/api/body.go:maxFormFields", pass: passFormFields},
		{what: "Commands in one body", constant: "front/api/commands.go:maxCommands", pass: passCommands},
		{what: "A body that needs no turn before its sender has logged in", constant: "front/api/body.go:smallBody", why: "it takes client_timeout; see front/api/api_test.go"},
		{what: "Turns for larger bodies", constant: "front/api/body.go:maxLargeBodies", why: "it takes client_timeout; see front/api/api_test.go"},
		{what: "A result that the master gives in pages", constant: "front/api/calls.go:maxPagedBytes", why: "it takes a history of that size"},

		{what: "A password", constant: "fleet/master/eauth/eauth.go:maxPasswordLength", pass: passPassword},
		{what: "Nesting of calls that a rule follows", constant: "fleet/master/acl/rights.go:maxNesting", why: "it is denied like any other call"},
		{what: "Tokens of one user", constant: "fleet/master/access/tokens.go:maxTokens", why: "it takes as many logins"},
		{what: "Failed logins of a user from one address", constant: "fleet/master/access/throttle.go:perPair", pass: passFailedLogins},
		{what: "Failed logins from one address", constant: "fleet/master/access/throttle.go:perAddress", why: "it takes a clock that stands; see front/service/gate_test.go"},
		{what: "Failed logins of one user", constant: "fleet/master/access/throttle.go:perUser", why: "it takes many addresses; see front/service/gate_test.go"},

		// Last, since those that it starts never end.
		{what: "Runners in the background", constant: "fleet/master/clients.go:maxBackground", pass: passBackground, slow: true},
	}
}

// statedLimits returns the figures of the page's first table, in bytes, seconds or ones.
func statedLimits(t *testing.T) map[string]int {
	page, err := os.ReadFile("../docs/limits.md")
	must(t, err)
	table, _, _ := strings.Cut(string(page), "\n## ")
	_, table, _ = strings.Cut(table, "--- |\n")
	units := map[string]int{"": 1, "bytes": 1, "bits": 1, "s": 1, "KiB": 1 << 10, "MiB": 1 << 20, "GiB": 1 << 30}
	figures := map[string]int{}
	for row := range strings.Lines(table) {
		cells := strings.Split(row, "|")
		digits, unit, _ := strings.Cut(strings.TrimSpace(cells[3]), " ")
		n, err := strconv.Atoi(strings.ReplaceAll(digits, ",", ""))
		must(t, err)
		figures[strings.TrimSpace(cells[2])] = n * units[unit]
	}
	return figures
}

// valueOf evaluates an expression of the constants in a source file. Most are not exported.
func valueOf(t *testing.T, source, expression string) int {
	expression = regexp.MustCompile(`[A-Za-z][\w.]*`).ReplaceAllStringFunc(expression, func(name string) string {
		if seconds, ok := map[string]string{"time.Second": "1", "time.Minute": "60"}[name]; ok {
			return seconds
		}
		definition := regexp.MustCompile(`\b` + name + ` += (?:limit\{burst: )?([^/#,\n]+)`).FindStringSubmatch(source)
		if definition == nil {
			t.Fatalf("%s is not defined", name)
		}
		return strconv.Itoa(valueOf(t, source, definition[1]))
	})
	result, err := types.Eval(token.NewFileSet(), nil, token.NoPos, expression)
	must(t, err)
	n, _ := constant.Int64Val(result.Value)
	return int(n)
}

func TestThePageOfLimitsAgreesWithTheCode(t *testing.T) {
	t.Parallel()
	stated := statedLimits(t)
	for _, l := range limits() {
		file, name, _ := strings.Cut(l.constant, ":")
		source, err := os.ReadFile(filepath.Join("../internal", file))
		must(t, err)
		if n := valueOf(t, string(source), name); n != stated[l.what] {
			t.Errorf("%s: the page says %d, and %s is %d", l.what, stated[l.what], l.constant, n)
		}
		if (l.pass == nil) == (l.why == "") {
			t.Errorf("%s: want a way to pass it, or why there is none", l.what)
		}
		delete(stated, l.what)
	}
	for what := range stated {
		t.Errorf("%s: it is on the page, and not in limits()", what)
	}
}

func TestInputPastItsLimitsIsRefused(t *testing.T) {
	t.Parallel()
	stated, fleet := statedLimits(t), newCappedFleet(t)
	for _, l := range limits() {
		if l.pass != nil && (!l.slow || *slowLimits) {
			t.Run(l.what, func(t *testing.T) { l.pass(fleet.in(t), stated[l.what]) })
		}
	}
	fleet.run(`"client": "local", `+pingAll, `[{"web1": true, "web2": true}]`)
	if log := fleet.Master.Log(); strings.Contains(log, "minion disconnected") {
		t.Errorf("a minion lost its session:\n%.5000s", log)
	}
}

func inMiB(n int) string { return fmt.Sprint(n>>20, " MiB") }
