//go:build linux

package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/fleet/master"
	"github.com/brine-fleet/brine/internal/fleet/wire"
	"github.com/brine-fleet/brine/internal/front/output"
	"github.com/brine-fleet/brine/internal/front/service"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/target"
)

// maxRoster has room for 50,000 minions with 20 KB of facts each.
const maxRoster = 1 << 30

type matchFlags struct {
	output          outputFlags
	spec            target.Spec
	roster, explain string
}

func matchCommand() *cobra.Command {
	f := &matchFlags{}
	command := &cobra.Command{Use: "match --roster FILE [flags] [--] TARGET", Short: "Resolve a target on a saved roster, with no master", RunE: f.run}
	flags := command.Flags()
	f.output.add(flags)
	flags.StringVar(&f.roster, "roster", "", "a `file` from salt-run roster.export, or - for standard input")
	flags.StringVar(&f.spec.Type, "type", "glob", "the target's `type`: "+strings.Join(target.Types(), ", "))
	flags.StringVar(&f.spec.Delimiter, "delimiter", ":", "the `text` that separates the parts of a grain or pillar target")
	flags.StringVar(&f.explain, "explain", "", "show why the target does or does not match this `minion` (a glob)")
	return command
}

func (f *matchFlags) run(command *cobra.Command, args []string) error {
	if len(args) != 1 || f.roster == "" {
		return usageError(command, "give --roster and one target")
	}
	f.spec.Expr = args[0]
	roster, err := readRoster(f.roster)
	if err != nil {
		return &exitError{code: exitUsage, cause: err}
	}
	parsed, err := target.Parse(f.spec, roster.Nodegroups)
	if err != nil {
		return &exitError{code: exitUsage, cause: targetError(err), hint: wire.HintOf(err)}
	}
	explanations, err := master.Explain(parsed, roster.Fleet, f.explain)
	if err = cmp.Or(err, service.CheckExplained(explanations, f.explain)); err != nil {
		return &exitError{code: exitUsage, cause: err}
	}
	s, err := f.output.open(command, &config.Common{Color: true})
	if err != nil {
		return err
	}

	selected := parsed.Select(roster.Fleet)
	reply := &wire.PreviewReply{Explanations: explanations, Selection: &wire.Selection{Match: selected.Match, NoSuch: selected.NoSuch}}
	if len(selected.Unknown) > 0 {
		reply.Selection.Notices = []string{target.UnknownNotice(selected.Unknown)}
	}
	if s.options.Format == "" || f.explain != "" {
		return s.finish(s.showPreview(reply))
	}
	s.show(fn.Result{Value: data.MapOf("match", data.ListOf(selected.Match...), "unknown", data.ListOf(selected.Unknown...))})
	if len(selected.Match) == 0 {
		err = exitWith(exitNoMatch)
	}
	return s.finish(err)
}

func readRoster(path string) (roster target.Roster, err error) {
	file := os.Stdin
	if path != "-" {
		if file, err = os.Open(path); err != nil {
			return roster, err
		}
		defer file.Close()
	}
	text, err := config.ReadTextFrom(file, maxRoster)
	if err != nil {
		return roster, err
	}
	content, err := data.ParseJSON(text)
	if err == nil {
		roster, err = target.RosterOf(content)
	}
	if err != nil {
		return roster, fmt.Errorf("%s is not a roster: %w", path, err)
	}
	return roster, nil
}

// showPreview prints the minions that a target selects, or the explanations if there are any.
func (s *screen) showPreview(reply *wire.PreviewReply) error {
	selection := reply.GetSelection()
	notify("", selection.GetNotices()...)
	if len(selection.GetNoSuch()) > 0 {
		notify("", master.NoSuchNotice(selection.GetNoSuch()))
	}
	if len(reply.GetExplanations()) > 0 {
		s.showExplanations(reply.GetExplanations())
	} else {
		s.show(fn.Result{Value: data.ListOf(selection.GetMatch()...)})
	}
	if len(selection.GetMatch()) == 0 {
		return &exitError{code: exitNoMatch, cause: errors.New("no minions matched the target")}
	}
	return nil
}

func (s *screen) showExplanations(explanations []*wire.Explanation) {
	all := &data.Map{}
	for _, explanation := range explanations {
		if s.options.Format == "" {
			text := strings.ReplaceAll(strings.TrimRight(explanation.GetText(), "\n"), "\n", "\n    ")
			s.buf = append(s.buf, output.Lines(explanation.GetId()+":\n    "+text+"\n")...)
		} else {
			all.Set(explanation.GetId(), (&wire.Result{Value: explanation.GetData()}).Decode().Value)
		}
	}
	if all.Len() > 0 {
		s.show(fn.Result{Value: all})
	}
}
