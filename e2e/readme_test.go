package e2e

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/brine-fleet/brine/internal/front/sandbox"
	"github.com/brine-fleet/brine/internal/lang/data"
)

func TestTheReadmeShowsARealSession(t *testing.T) {
	t.Parallel()
	dependOnSources(t)
	readme, err := os.ReadFile("../README.md")
	must(t, err)
	_, session, _ := strings.Cut(string(readme), "```console\n")
	session, _, _ = strings.Cut(session, "```")

	fleet, err := sandbox.New(t.TempDir(), bin, masterSettings())
	must(t, err)
	t.Cleanup(fleet.Close)
	must(t, fleet.StartMaster(t.Context()))
	for id, grains := range map[string]*data.Map{"db1": data.MapOf("role", "db"), "db2": data.MapOf("role", "db"), "web1": {}, "web2": {}} {
		minion, err := fleet.AddMinion(id, data.MapOf("grains", grains))
		must(t, err)
		must(t, minion.Start())
	}
	must(t, fleet.AwaitConnected(t.Context(), "db1", "db2", "web1", "web2"))
	fleet.Minion("db1").Kill()
	must(t, fleet.Await(t.Context(), func(out string) bool { return out != "" }, "salt-run", "manage.not_alived"))

	var got strings.Builder
	for line := range strings.Lines(session) {
		if typed, ok := strings.CutPrefix(line, "$ "); ok {
			command := exec.CommandContext(t.Context(), "sh", "-c", typed)
			command.Env = fleet.Env()
			out, _ := command.CombinedOutput() // A failure shows in what it prints.
			got.WriteString(line + string(out))
		}
	}
	if session == "" || got.String() != session {
		t.Errorf("the session printed\n%s\nand the README has\n%s", got.String(), session)
	}
}
