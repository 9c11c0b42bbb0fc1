package cmd

import (
	"context"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

type powerShellArgs struct {
	commandArgs
	stdinArg
	Runas string `arg:"runas" doc:"an error: it is not supported on Windows"`
	Shell string `arg:"shell" default:"powershell" doc:"powershell or pwsh"`
	envArgs
	templateArg
	rstripArg
	options
	Depth     *int `arg:"depth,keyword" doc:"how many levels of objects to return; by default 2"`
	EncodeCmd bool `arg:"encode_cmd,keyword" doc:"pass cmd in base64, so that no character of it is lost"`
}

// run has PowerShell print what the command gives as JSON. form is the line, around that command.
func (a powerShellArgs) run(ctx context.Context, env fn.Env, form string) (outcome, error) {
	if a.Shell != "powershell" && a.Shell != "pwsh" {
		return outcome{}, fn.SaltError("Must specify a valid powershell binary. Must be 'powershell' or 'pwsh'")
	}
	r := request{a.commandArgs, a.stdinArg, userArgs{Runas: a.Runas, Shell: a.Shell}, shellArg{}, a.envArgs, a.templateArg, a.rstripArg, a.options}
	// Both come first, since the line may be about to become base64.
	if err := r.applyTemplate(ctx, env); err != nil {
		return outcome{}, err
	}
	if err := checkPermitted(ctx, env, r.Cmd); err != nil {
		return outcome{}, err
	}
	line := strings.TrimSpace(commandLine(r.Cmd)) + " | ConvertTo-JSON"
	if a.Depth != nil {
		line += " -Depth " + strconv.Itoa(*a.Depth)
	}
	if line = fmt.Sprintf(form, line); a.EncodeCmd {
		wide, _ := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune("$ProgressPreference='SilentlyContinue'; "+line))) // Its size is fixed.
		line = base64.StdEncoding.EncodeToString(wide)
	}
	r.Cmd, r.EncodedCmd, r.Template = line, a.EncodeCmd, ""
	return r.execute(ctx, env)
}

// objects reads what PowerShell printed. As in Salt, a lone number or truth value stays text.
func objects(output string) (data.Value, error) {
	if output == "" || !strings.ContainsAny(output[:1], `"{[`) {
		return output, nil
	}
	value, err := data.ParseJSON([]byte(output))
	if err != nil {
		return nil, fmt.Errorf("what PowerShell printed is not JSON: %w", err)
	}
	return value, nil
}

func powerShell(ctx context.Context, env fn.Env, a powerShellArgs) (data.Value, error) {
	o, err := a.run(ctx, env, "try { %s } catch { Write-Error $_ }")
	if err != nil {
		return nil, err
	} else if o.status != 0 && o.stderr != "" {
		env.Notify(o.stderr)
	}
	value, err := objects(o.stdout)
	return o.result(value), err
}

type powerShellAllArgs struct {
	powerShellArgs
	ForceList bool `arg:"force_list,keyword" doc:"make result a list, even of one object or none"`
}

func powerShellAll(ctx context.Context, env fn.Env, a powerShellAllArgs) (data.Value, error) {
	o, err := a.run(ctx, env, "%s")
	if err != nil {
		return nil, err
	}
	value, err := objects(o.stdout)
	all := o.all()
	all.Delete("stdout")
	switch _, isList := value.(*data.List); {
	case o.stdout == "" && a.ForceList:
		all.Set("result", &data.List{})
	case o.stdout == "":
	case a.ForceList && !isList:
		all.Set("result", &data.List{Items: []data.Value{value}})
	default:
		all.Set("result", value)
	}
	return o.result(all), err
}
