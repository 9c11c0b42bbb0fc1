package cron

import (
	"strings"
	"testing"

	"github.com/brine-fleet/brine/internal/builtin/hosttool/tooltest"
)

func TestSetJob(t *testing.T) {
	every := [5]string{"*", "*", "*", "*", "*"}
	for _, c := range []struct {
		name, before string
		job          Job
		outcome      Outcome
		after        string
	}{
		{"odd lines stay", "A = b\n\n1\t2 * * *  x=1  y\n# last\n", Job{Times: every, Command: "z"}, New, "A = b\n\n1\t2 * * *  x=1  y\n# last\n* * * * * z\n"},
		{"spaces in a command", "@daily a  b\n", Job{Special: "@daily", Command: "a  b"}, Present, "@daily a  b\n"},
		{"from special to timed", "# SALT_CRON_IDENTIFIER:i\n@daily a\n", Job{Times: every, Command: "a", Identifier: "i"}, Updated, "# SALT_CRON_IDENTIFIER:i\n* * * * * a\n"},
		{"one command twice", "# SALT_CRON_IDENTIFIER:i\n@daily a\n", Job{Special: "@daily", Command: "a"}, New, "# SALT_CRON_IDENTIFIER:i\n@daily a\n@daily a\n"},
		{"a time within its range", "9 7 * * * a\n", Job{Times: [5]string{"10:5", "Random", "*", "*", "*"}, Command: "a"}, Present, "9 7 * * * a\n"},
		{"an odd comment", "", Job{Special: "@daily", Command: "a", Comment: new("# x\n\n  y\n")}, New, "# # x\n# \n#   y\n@daily a\n"},
	} {
		tab := Parse(managedLine + "\n" + c.before)
		if outcome, err := tab.SetJob(c.job); err != nil || outcome != c.outcome || tab.String() != managedLine+"\n"+c.after {
			t.Errorf("%s: %s, %v:\n%s", c.name, outcome, err, tab)
		}
		if outcome, _ := Parse(tab.String()).SetJob(c.job); outcome != Present {
			t.Errorf("%s: the second time it is %s", c.name, outcome)
		}
	}
}

func TestAnUnreadableCrontabIsNotReplaced(t *testing.T) {
	stub := tooltest.Install(t, "crontab", "echo 'cannot read the spool' >&2; exit 1")
	_, err := Edit(t.Context(), "root", func(tab *Tab) (Outcome, error) { return tab.SetVariable("A", "b") })
	if err == nil || !strings.Contains(err.Error(), "spool") || len(stub.Calls(t)) != 1 {
		t.Errorf("got %v after %q", err, stub.Calls(t))
	}
}
