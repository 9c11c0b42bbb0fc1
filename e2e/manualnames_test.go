package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/brine-fleet/brine/internal/builtin"
	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/front/cli"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// fileOfExample finds the comment by which a YAML example says where it goes.
var fileOfExample = regexp.MustCompile(`\A(?:#!.*\n)?# (/etc/salt/(?:master|minion)|/srv/[\w/]+\.sls)`)

// brine check reads settings with the daemons' own loader, and knows every state with its arguments.
func TestBrineFindsNoFaultInTheManualsYAML(t *testing.T) {
	t.Parallel()
	dependOnSources(t)
	for _, p := range allPages(t) {
		for _, e := range slices.DeleteFunc(p.examples, func(e example) bool { return e.language != "yaml" }) {
			place, file := fmt.Sprint(p.path, ":", e.line), fileOfExample.FindStringSubmatch(e.text)
			if file == nil {
				t.Errorf("%s: start it with a comment that names its file, such as # /etc/salt/master or # /srv/salt/web.sls", place)
				continue
			}
			root := scratch(t.TempDir())
			must(t, errors.Join(root.write(file[1], entry{Content: e.text}), root.write("etc/salt/master.d/test.conf", entry{
				Content: "{root_dir: @ROOT@, file_roots: {base: [@ROOT@/srv/salt]}, pillar_roots: {base: [@ROOT@/srv/pillar]}}",
			})))
			got := run(t, exec.Command(filepath.Join(plainBin, "brine"), "check", "-c", root.path("etc/salt"), "--no-fetch", "--no-render", "--out=json"))
			var report struct {
				Findings []struct{ Kind, Severity, Name, Message string }
			}
			if err := json.Unmarshal([]byte(got.stdout), &report); err != nil {
				t.Errorf("%s: %v: %s", place, err, got.stderr)
			}
			for _, finding := range report.Findings {
				// An example stands alone, without the files and remotes that it names, and has no stock syndic to warn of.
				if finding.Kind != "file" && finding.Severity != "unchecked" && finding.Name != "order_masters" {
					t.Errorf("%s: %s: %s", place, finding.Kind, finding.Message)
				}
			}
		}
	}
}

// settingRow matches a row of a table of settings whose default is a plain value.
var settingRow = regexp.MustCompile("(?m)^\\| `(\\w+)`(?: †)? \\| `([^`]+)` \\|")

func TestTheManualGivesTheRealDefaults(t *testing.T) {
	t.Parallel()
	p, err := readPage("docs/configuration.md")
	must(t, err)
	master, _ := config.ReviewMaster(t.TempDir())
	minion, _ := config.ReviewMinion(t.TempDir())
	for role, opts := range map[string]*data.Map{"Master": master.Opts, "Minion": minion.Opts} {
		for _, title := range []string{"Master and minion", role} {
			_, section, _ := strings.Cut(p.prose, "### "+title+"\n")
			section, _, _ = strings.Cut(section, "\n#")
			rows := settingRow.FindAllStringSubmatch(section, -1)
			if len(rows) == 0 {
				t.Errorf("there are no settings under %q", title)
			}
			for _, row := range rows {
				got, want := data.Str(opts.Value(row[1])), strings.ReplaceAll(row[2], "ROLE", strings.ToLower(role))
				// The loader leaves the first two unset, and a review overrides the last.
				if got != want && !slices.Contains([]string{"color", "state_events", "minion_id_caching"}, row[1]) {
					t.Errorf("%s: %s is %s, and the manual says %s", role, row[1], got, want)
				}
			}
		}
	}
}

var (
	commandLine = regexp.MustCompile("(?m)(?:^ *(?:\\$ )?|`)((?:brine|salt|salt-\\w+) [^`|#\n]*)")
	quoted      = regexp.MustCompile(`'[^']*'|"[^"]*"`)
	runnerName  = regexp.MustCompile(`^[a-z_]+\.[a-z_]+$`)
)

// This also covers the commands in running text, which nothing runs.
func TestTheManualNamesOnlyRealFlagsAndRunners(t *testing.T) {
	t.Parallel()
	programs, runners := cli.Programs(), append(builtin.Runners().Names(), "state.event")
	for _, p := range allPages(t) {
		code := codeSpan.FindAllString(p.prose, -1)
		for _, e := range p.examples {
			if e.language == "sh" || e.language == "console" {
				code = append(code, e.text)
			}
		}
		for _, found := range commandLine.FindAllStringSubmatch(strings.Join(code, "\n"), -1) {
			words := strings.Fields(quoted.ReplaceAllString(found[1], "TEXT"))
			i := slices.IndexFunc(programs, func(c *cobra.Command) bool { return c.Name() == words[0] })
			if i < 0 { // One of Salt's that Brine lacks.
				continue
			}
			command, args, _ := programs[i].Find(words[1:]) // They all take any arguments.
			for _, word := range args {
				name, _, _ := strings.Cut(strings.TrimLeft(word, "-"), "=")
				switch {
				case strings.HasPrefix(word, "--") && name != "" && command.Flags().Lookup(name) == nil,
					len(word) == 2 && word[0] == '-' && name != "" && command.Flags().ShorthandLookup(name) == nil:
					t.Errorf("%s: %s: there is no flag %s", p.path, found[1], word)
				case strings.HasSuffix(command.Name(), "run") && word == args[0] && runnerName.MatchString(word) && !slices.Contains(runners, word):
					t.Errorf("%s: %s: there is no runner %s", p.path, found[1], word)
				}
			}
		}
	}
}
