package pillar

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/process"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/yaml"
)

type commandArgs struct {
	Command string `arg:"command,required"`
}

// jsonCommand runs its command without a shell, and yamlCommand with one, as Salt's do.
func (c *Compiler) jsonCommand(a commandArgs) (reader, error) {
	words, err := process.SplitWords(a.Command)
	if err == nil && len(words) == 0 {
		err = errors.New("the command is empty")
	}
	return c.command(words, "JSON", data.ParseJSON), err
}

func (c *Compiler) yamlCommand(a commandArgs) (reader, error) {
	return c.command([]string{"/bin/sh", "-c", a.Command}, "YAML", yaml.Load), nil
}

func (c *Compiler) command(words []string, format string, parse func([]byte) (data.Value, error)) reader {
	return func(ctx context.Context, v *view) (*data.Map, error) {
		if err := fn.Withheld(ctx, "the command of an ext_pillar"); err != nil {
			return nil, failure(err)
		}
		args, err := withID(words, v.id)
		if err != nil {
			return nil, failure(err)
		}
		result, err := process.Run(ctx, process.Command{Args: args, Timeout: c.cfg.PillarCmdTimeout})
		switch {
		case errors.Is(err, process.ErrTimeout):
			return nil, failure(fmt.Errorf("the command %w after %s; see pillar_cmd_timeout", process.ErrTimeout, c.cfg.PillarCmdTimeout))
		case err != nil:
			return nil, secretFailure("the command could not be run to its end", err)
		case result.ExitCode != 0:
			stderr := fmt.Errorf("its standard error was %.1000q", result.Stderr)
			return nil, secretFailure(fmt.Sprintf("the command exited with code %d", result.ExitCode), stderr)
		}
		value, err := parse(result.Stdout)
		if err != nil {
			return nil, secretFailure("the command's output is not "+format, err)
		}
		content, isMap := value.(*data.Map)
		if !isMap && data.Truthy(value) {
			return nil, failure(fmt.Errorf("the command printed a %s, want a map", data.TypeName(value)))
		}
		data.Unordered(content) // Outputters sort what a command gave, as Salt's do.
		return content, nil
	}
}

// withID puts a minion's id for each %s. No quoting would suit every place where %s may stand, such
// as inside quotes or a nested sh -c, so an id that could be more than one plain operand is refused.
func withID(words []string, id string) ([]string, error) {
	args := slices.Clone(words)
	for i, word := range words {
		if strings.Contains(word, "%s") && !plainOperand(id) {
			return nil, fmt.Errorf("minion id %q cannot be put in a command: it may have only letters, digits, _ and, after the first, the marks .-@: too", id)
		}
		args[i] = strings.ReplaceAll(word, "%s", id)
	}
	return args, nil
}

func plainOperand(id string) bool {
	for i, r := range id {
		if !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' && (i == 0 || !strings.ContainsRune(".-@:", r)) {
			return false
		}
	}
	return id != ""
}
