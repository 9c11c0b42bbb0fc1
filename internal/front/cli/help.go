package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
)

// withHelp gives a subcommand the text of its --help and its man page. typed is how it is called, such as "brine exec".
func withHelp(command *cobra.Command, typed string) *cobra.Command {
	if about, examples := helpFor(command.Name()); about != "" {
		command.Long = about
		for line := range strings.Lines(examples) {
			command.Example += "  " + typed + " " + line
		}
	}
	return command
}

// printHelp leaves out what pflag writes after each switch, which takes no value in Salt.
func printHelp(command *cobra.Command, _ []string) {
	const suffix = "[=true|false]"
	fmt.Print(cmp.Or(command.Long, command.Short), "\n\n", strings.ReplaceAll(command.UsageString(), suffix, strings.Repeat(" ", len(suffix))))
}

const brineHelp = `Brine controls a fleet of machines with Salt's commands, configuration and SLS files.

Called by one of Salt's names, such as salt-key, it is that command. Settings are read from
/etc/salt, and keys, facts and jobs are kept in /var/lib/brine.`

// helpFor returns what a subcommand does, and the arguments of its examples, one a line.
func helpFor(name string) (about, examples string) {
	switch name {
	case "master":
		return `Run the master, which holds the minions' keys, facts and jobs, and serves their files and pillar.

It reads the files master and master.d/*.conf, if there are any, and listens on port 4506.`, "-l info"
	case "minion":
		return `Run the minion, which holds a session with its master and runs the jobs that it is sent.

It reads the files minion and minion.d/*.conf, where "master" names the master. It waits until the
master has accepted its key, and exits with 77 if that is rejected.`, "-l info"
	case "syndic":
		return `Run the syndic, which puts the master on this host under the one that "syndic_master" names.

It reads the master's configuration, and has the id and key of the minion on this host.`, "-l info"
	case "api":
		return `Serve the REST interface and the web console for the master on this host.

It reads the master's configuration, which must have "rest_cherrypy".`, "-l info"
	case "exec":
		return `Run a function on the minions that TARGET selects, and print one outcome for each.

TARGET is a glob on ids, unless a flag gives another type. Each ARGUMENT is read as YAML, and
NAME=VALUE is a keyword argument.

The exit code is 0 if every minion returned and succeeded, 1 for any other outcome, 2 if nothing
matched, and 64 for bad usage or a malformed target.`, `'*' test.ping
-G os:Debian cmd.run uptime
-C 'G@role:db and not web*' --preview-target
-b 10% 'web*' state.apply test=True`
	case "call":
		return `Run a function on this machine, in this process. Files and pillar come from the master, or with
--local from this machine.

The exit code is 1 if the function fails, and 255 if there is no such function.`, `grains.get os
--local state.apply test=True
--doc cmd.run`
	case "key":
		return `List, accept, reject and delete minions' keys. The master must be running on this host.

A minion gets no jobs until its key is accepted. Compare the fingerprint with what the function
key.finger gives on that machine.`, `-L
-f web1
-a 'web*'`
	case "run":
		return `Call a runner: a function of the master on this host, such as those for presence, job history and
orchestration.`, `manage.status
jobs.list_jobs count=10
--doc jobs`
	case "cp":
		return `Copy files from this host to the minions that TARGET selects. Each is replaced whole.`, `'web*' motd /etc/motd`
	}
	return "", ""
}
