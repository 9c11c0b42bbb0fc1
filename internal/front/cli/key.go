//go:build linux

package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/fleet/link"
	masterkeys "github.com/brine-fleet/brine/internal/fleet/master/keys"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/front/output"
	"github.com/brine-fleet/brine/internal/lang/data"
)

const (
	accepted   = wire.KeyState_KEY_ACCEPTED
	unaccepted = wire.KeyState_KEY_PENDING
	rejected   = wire.KeyState_KEY_REJECTED
	denied     = wire.KeyState_KEY_DENIED
)

// keyActions each have a flag that takes a glob, and one in capitals for all keys.
var keyActions = []struct{ name, letter, meaning string }{
	{"list", "l", "list the keys in one state: accepted, unaccepted, rejected or denied"},
	{"accept", "a", "accept the unaccepted keys that fit"},
	{"reject", "r", "reject the unaccepted keys that fit"},
	{"delete", "d", "delete the keys that fit"},
	{"retire", "", "end the Salt keys of the converted minions that fit"},
	{"finger", "f", "print the fingerprints of the keys that fit"},
	{"print", "p", "print the public keys that fit"},
}

type keyFlags struct {
	masterFlags
	yes, quiet bool
	only       string
	includeAll bool
	include    map[wire.KeyState]*bool
}

func keyCommand() *cobra.Command {
	f := &keyFlags{include: map[wire.KeyState]*bool{}}
	command := &cobra.Command{Use: "key [flags]", Short: "List, accept, reject and delete minions' keys", RunE: f.run}
	flags := command.Flags()
	f.config.add(flags, "")
	f.output.add(flags)
	for _, action := range keyActions {
		flags.StringP(action.name, action.letter, "", action.meaning)
		flags.BoolP(action.name+"-all", strings.ToUpper(action.letter), false, "like --"+action.name+", for all keys")
	}
	for _, section := range masterkeys.Sections {
		if section.State != unaccepted {
			f.include[section.State] = flags.Bool("include-"+section.Word, false, "accept or reject "+section.Word+" keys too")
		}
	}
	f.login.add(flags)
	flags.BoolVar(&f.includeAll, "include-all", false, "accept rejected keys too, or reject accepted ones too")
	flags.StringVar(&f.only, "only", "", "touch only keys in this `state`, as in -d web1 --only=denied")
	flags.BoolVarP(&f.yes, "yes", "y", false, "do not ask before changing keys")
	flags.BoolVarP(&f.quiet, "quiet", "q", false, "print nothing when changing keys with -y")
	flags.String("rotate-aes-key", "", "ignored: there is no fleet-wide key")
	return command
}

// A keyRequest is what the flags ask for.
type keyRequest struct {
	action string
	globs  string // separated by commas
	all    bool
	states []wire.KeyState
}

func (f *keyFlags) request(command *cobra.Command, args []string) (r keyRequest, err error) {
	var names []string
	for _, action := range keyActions {
		names = append(names, action.name, action.name+"-all")
	}
	flag, err := oneOf(command, names...)
	if err != nil {
		return r, err
	}
	// Salt's guides say "salt-key -F master". Any other stray word may be a glob that the shell expanded.
	if len(args) > 0 && flag != "finger-all" {
		return r, usageError(command, "unexpected argument %q; quote a glob, and separate ids with commas", args[0])
	}
	r.action, r.all = strings.CutSuffix(cmp.Or(flag, "list-all"), "-all")
	state := cmp.Or(f.only, "all")
	if r.globs = "*"; !r.all && r.action == "list" {
		state = command.Flags().Lookup(flag).Value.String()
	} else if !r.all {
		r.globs = command.Flags().Lookup(flag).Value.String()
	}
	if r.states, err = masterkeys.StatesNamed(state); err != nil {
		return r, usageError(command, "%v", err)
	}
	if opposite, moves := map[string]wire.KeyState{"accept": rejected, "reject": accepted}[r.action]; moves && f.only == "" {
		r.states = []wire.KeyState{unaccepted}
		if f.includeAll || *f.include[opposite] {
			r.states = append(r.states, opposite)
		}
		if *f.include[denied] {
			r.states = append(r.states, denied)
		}
	}
	return r, nil
}

func (f *keyFlags) run(command *cobra.Command, args []string) error {
	r, err := f.request(command, args)
	if err != nil {
		return err
	}
	return f.withMaster(command, func(c *console) error {
		list, err := c.ListKeys(command.Context(), &wire.Empty{})
		if err != nil {
			return err
		}
		fits := masterkeys.Fitter(r.globs)
		keys := slices.DeleteFunc(list.GetKeys(), func(key *wire.Key) bool {
			return !slices.Contains(r.states, key.GetState()) || !fits(key.GetId()) || r.action == "retire" && len(key.GetStock()) == 0
		})
		switch r.action {
		case "list":
			c.showKeys(masterkeys.BySection(keys, r.states, nil))
			return nil
		case "finger", "print":
			return c.showDetails(r, keys, list)
		}
		return f.change(command.Context(), c, r, keys)
	})
}

func (s *screen) showKeys(sections *data.Map) { s.show(fn.Result{Value: sections, Outputter: "key"}) }

func (c *console) showDetails(r keyRequest, keys []*wire.Key, list *wire.KeyList) error {
	sections := masterkeys.BySection(keys, nil, link.PublicPEM)
	if r.action == "finger" {
		sections = masterkeys.BySection(keys, nil, link.Fingerprint)
		masterkeys.AddOwn(sections, r.globs, list.GetMasterPrivateFingerprint(), list.GetMasterPublic(), list.GetMasterStock())
	}
	if c.showKeys(sections); sections.Len() == 0 && !r.all {
		return fmt.Errorf("no key fits %q", r.globs)
	}
	return nil
}

func (f *keyFlags) change(ctx context.Context, c *console, r keyRequest, keys []*wire.Key) error {
	if len(keys) == 0 {
		c.say(output.Text(r.noMatch()))
		if r.all {
			return nil // There was nothing to do, which is not a failure.
		}
		return exitWith(exitFailure)
	}
	done, talk := masterkeys.Done(r.action), !f.quiet || !f.yes
	kind := "Key"
	if r.action == "retire" {
		kind = "Salt key"
	}
	if talk {
		c.say("The following " + strings.Replace(kind, "Key", "key", 1) + "s are going to be " + done + ":")
		c.showKeys(masterkeys.BySection(keys, nil, nil))
	}
	if !f.yes {
		if proceed, err := c.confirm(r.action != "delete" && r.action != "retire"); !proceed {
			return err
		}
	}
	to := map[string]wire.KeyState{"accept": accepted, "reject": rejected, "delete": wire.KeyState_KEY_ABSENT, "retire": wire.KeyState_KEY_RETIRED}[r.action]
	changed, err := c.ChangeKeys(ctx, &wire.KeyChange{Keys: keys, To: to})
	if err != nil {
		return err
	}
	for _, section := range masterkeys.Sections {
		for _, key := range changed.GetKeys() {
			if talk && key.GetState() == section.State {
				c.say(kind + " for minion " + output.Text(key.GetId()) + " " + done + ".")
			}
		}
	}
	if missed := len(keys) - len(changed.GetKeys()); missed > 0 {
		return fmt.Errorf("%d of the keys were not %s: each changed meanwhile, or another key holds its id", missed, done)
	}
	return nil
}

func (r keyRequest) noMatch() string {
	words := []string{"unaccepted"} // Salt says so for -d too.
	if len(r.states) < len(masterkeys.Sections) {
		words = nil
		for _, state := range r.states {
			for _, section := range masterkeys.Sections {
				if section.State == state {
					words = append(words, section.Word)
				}
			}
		}
	}
	if r.action == "retire" {
		words = []string{"converted minions' Salt"}
	}
	kinds := words[len(words)-1]
	if len(words) > 1 {
		kinds = strings.Join(words[:len(words)-1], ", ") + " or " + kinds
	}
	return fmt.Sprintf("The key glob '%s' does not match any %s keys.", r.globs, kinds)
}

// confirm asks whether to go on. An empty line takes the default, but no input at all is a no.
func (s *screen) confirm(byDefault bool) (bool, error) {
	s.flush()
	prompt := "Proceed? [N/y] "
	if byDefault {
		prompt = "Proceed? [n/Y] "
	}
	fmt.Print(prompt)
	answer, err := bufio.NewReader(os.Stdin).ReadString('\n')
	if answer == "" && err != nil {
		fmt.Println()
		return false, &exitError{code: exitFailure, cause: errors.New("no answer, so nothing was changed"), hint: "in a script, add -y"}
	}
	answer = strings.ToLower(strings.TrimSpace(answer))
	return strings.HasPrefix(answer, "y") || (answer == "" && byDefault), nil
}
