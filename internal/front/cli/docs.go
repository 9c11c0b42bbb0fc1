package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// printDocs prints the documentation of the functions whose names start with the first argument.
func printDocs(command *cobra.Command, flags *outputFlags, functions *fn.Registry, args []string) error {
	prefix := strings.Join(args[:min(1, len(args))], "")
	docs := &data.Map{}
	for _, name := range functions.Names() {
		if function, err := functions.Find(name); err == nil && strings.HasPrefix(name, prefix) {
			docs.Set(name, function.Doc())
		}
	}
	if docs.Len() == 0 {
		_, err := functions.Find(prefix)
		return err
	}
	s, err := flags.open(command, &config.Common{})
	if err != nil {
		return err
	}
	s.showDocs(docs)
	return s.finish(nil)
}
