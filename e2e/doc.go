// Package e2e tests Brine as its users meet it: real processes, driven through the commands.
//
// Most tests are scripts in testdata/scripts, run by [github.com/rogpeppe/go-internal/testscript].
// Each has a fleet of its own in $WORK: the master's folder is master, and a minion's is minions/NAME.
// A folder is both configuration and root_dir, so a script adds settings with a file such as
// master/master.d/test.conf. A daemon's output goes to console.log in its folder.
// Further masters are in masters/NAME, and the first is named master.
//
// Every timer is long unless a script shortens it, and scripts await a condition rather than sleep.
// That a command waits for no one is shown by pausing the bystander, never by measuring time.
//
// The commands that scripts add to testscript's are listed in script_test.go. They also have:
//
//	$HOLD         a shell command that adds its pid to the file held, and ends once the file release exists
//	$PORT         the first master's port
//	$PORT_NAME    the port of the master NAME
//	[root]        the tests run as root
//	[namespaces]  the tests may make a private mount namespace
//
// To run one script and see its output:
//
//	go test ./e2e -v -run TestScripts/keys_are_listed
//
// # The manual and the packages
//
// A script in testdata/manual sets the scene for the page of its name, and has two more commands, example and save,
// which manual_test.go describes. TestPackages follows docs/install.md under a real systemd, in a throwaway root.
//
// # Stock minions
//
// SALT_BIN lists folders of real Salt's programs, separated as in PATH. Each script in testdata/stock runs
// once with each of them, and is skipped without any. Its first master has stock_minions on, and serves the
// folders salt (base), dev and pillar. It also has:
//
//	$SALT          the folder
//	$SALT_VERSION  its version
//	$PUBLISH_PORT  the first master's
//	[protocol2]    this Salt is too old for protocol 3, and the first master allows for that
//
// The command guide runs the commands of docs/migration.md.
//
//	SALT_BIN=/opt/salt-3008/bin:/opt/salt-3006/bin go test ./e2e -run TestStock/3008
//
// # States
//
// Every state function has cases in testdata/states, in the format that states_test.go describes. Each
// runs in a throwaway root, which takes root, namespaces and overlayfs, and is skipped without them.
// With SALT_BIN, each case is also compared with the first Salt that it lists:
//
//	SALT_BIN=/opt/salt/bin go test ./e2e -run TestStates/cron
//
// FORMULAS is a folder with a checkout of each repository in testdata/formulas/formulas.tsv, at its commit.
// TestFormulasRender compares what each row renders with Salt. TestFormulasApply applies five of them under
// both, in a Debian root that it makes with debootstrap and keeps in brine-e2e in the user's cache:
//
//	FORMULAS=/opt/formulas SALT_BIN=/opt/salt/bin go test ./e2e -run TestFormulas
package e2e
