package service

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/svc/mgr"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/process"
	"github.com/brine-fleet/brine/internal/lang/data"
)

func registerForWindows(r *fn.Registry) {
	fn.Add(r, "service.info", "Return the settings and the status of a service.", info)
	fn.Add(r, "service.get_service_name", "Return the names of services, by their display names.", serviceNames)
	fn.Add(r, "service.create", "Make a service, and return what service.info does.", create)
	fn.Add(r, "service.delete", "Remove a service, which goes once it has stopped.", remove)
}

func errorControls() []string { return []string{"Ignore", "Normal", "Severe", "Critical"} }

// wordFor returns the number itself if it has no word.
func wordFor(number uint32, words []string) data.Value {
	if int(number) < len(words) {
		return words[number]
	}
	return int(number)
}

// flagWords takes words in the order of their bits, and returns the number itself if none is set.
func flagWords(flags uint32, words ...string) data.Value {
	list := &data.List{}
	for bit, word := range words {
		if flags&(1<<bit) != 0 && word != "" {
			list.Items = append(list.Items, word)
		}
	}
	if len(list.Items) == 0 {
		return int(flags)
	}
	return list
}

// namesAt reads a list of names that ends with an empty one.
func namesAt(list *uint16) (names []string) {
	for list != nil && *list != 0 {
		names = append(names, windows.UTF16PtrToString(list))
		list = (*uint16)(unsafe.Add(unsafe.Pointer(list), 2*len(windows.StringToUTF16(names[len(names)-1]))))
	}
	return names
}

func info(_ context.Context, _ fn.Env, a nameArg) (all data.Value, err error) {
	err = withService(a.Name, windows.SERVICE_QUERY_CONFIG|windows.SERVICE_QUERY_STATUS, func(s *mgr.Service) error {
		var status windows.SERVICE_STATUS
		config, err := configOf(s)
		if err = errors.Join(err, windows.QueryServiceStatus(s.Handle, &status)); err != nil {
			return err
		}
		text, sid := windows.UTF16PtrToString, "Failed to get SID"
		if own, _, _, err := windows.LookupSID("", `NT Service\`+a.Name); err == nil {
			sid = own.String()
		}
		exitCode := map[uint32]data.Value{0: "No Error", uint32(windows.ERROR_SERVICE_SPECIFIC_ERROR): "Service Specific Error"}[status.Win32ExitCode]
		all = data.MapOf(
			"sid", sid, "BinaryPath", text(config.BinaryPathName), "LoadOrderGroup", text(config.LoadOrderGroup), "TagID", int(config.TagId),
			"Dependencies", data.ListOf(namesAt(config.Dependencies)...), "ServiceAccount", text(config.ServiceStartName),
			"DisplayName", text(config.DisplayName),
			"Description", text(additionOf[windows.SERVICE_DESCRIPTION](s, windows.SERVICE_CONFIG_DESCRIPTION).Description),
			"StartType", wordFor(config.StartType, startTypes()), "StartTypeDelayed", isDelayed(s), "ErrorControl", wordFor(config.ErrorControl, errorControls()),
			"ServiceType", flagWords(config.ServiceType, "Kernel Driver", "File System Driver", "Adapter Driver", "Recognizer Driver",
				"Win32 Own Process", "Win32 Share Process", "", "", "Interactive"),
			"ControlsAccepted", flagWords(status.ControlsAccepted, "Stop", "Pause/Continue", "Shutdown", "Change Parameters", "Netbind Change",
				"Hardware Profile Change", "Power Event", "Session Change", "Pre-Shutdown", "Time Change", "Trigger Event"),
			"Status", wordFor(status.CurrentState, []string{"", "Stopped", "Start Pending", "Stop Pending", "Running", "Continue Pending", "Pause Pending", "Paused"}),
			"Status_ExitCode", cmp.Or(exitCode, data.Value(int(status.Win32ExitCode))), "Status_ServiceCode", int(status.ServiceSpecificExitCode),
			"Status_CheckPoint", int(status.CheckPoint), "Status_WaitHint", int(status.WaitHint),
		)
		return nil
	})
	return all, err
}

type serviceNamesArgs struct {
	Names []string `arg:"*args" doc:"display names or names; by default all"`
}

func serviceNames(ctx context.Context, _ fn.Env, a serviceNamesArgs) (data.Value, error) {
	names, err := scm{}.all(ctx)
	byDisplayName := &data.Map{}
	for _, name := range names {
		_ = withService(name, windows.SERVICE_QUERY_CONFIG, func(s *mgr.Service) error { // Some are closed even to administrators.
			config, err := configOf(s)
			shown := windows.UTF16PtrToString(config.DisplayName)
			isIt := func(wanted string) bool { return wanted == shown || strings.EqualFold(wanted, name) }
			if err == nil && (len(a.Names) == 0 || slices.ContainsFunc(a.Names, isIt)) {
				byDisplayName.Set(shown, name)
			}
			return err
		})
	}
	return byDisplayName, err
}

type createArgs struct {
	nameArg
	BinPath         string   `arg:"bin_path,required" doc:"the program"`
	ExeArgs         string   `arg:"exe_args" doc:"the rest of its command line"`
	DisplayName     string   `arg:"display_name" doc:"by default name"`
	Description     string   `arg:"description" doc:"what it is for"`
	ServiceType     string   `arg:"service_type" default:"own" doc:"own or share"`
	StartType       string   `arg:"start_type" default:"manual" doc:"auto, manual or disabled"`
	StartDelayed    bool     `arg:"start_delayed" doc:"with auto, start it a while after the others"`
	ErrorControl    string   `arg:"error_control" default:"normal" doc:"ignore, normal, severe or critical"`
	LoadOrderGroup  string   `arg:"load_order_group" doc:"the group that it starts with"`
	Dependencies    []string `arg:"dependencies" doc:"the services that must start first"`
	AccountName     string   `arg:"account_name" doc:"whom it runs as; by default LocalSystem"`
	AccountPassword string   `arg:"account_password" doc:"their password"`
}

func create(ctx context.Context, env fn.Env, a createArgs) (data.Value, error) {
	startType, startErr := StartArgs{a.StartType, a.StartDelayed}.parse()
	errorControl, controlErr := numberOf("error_control", a.ErrorControl, errorControls())
	shared, typeErr := numberOf("service_type", a.ServiceType, []string{"own", "share"})
	program := strings.Trim(a.BinPath, `"'`)
	words, wordsErr := process.SplitLine("program " + a.ExeArgs)
	if err := errors.Join(startErr, controlErr, typeErr, wordsErr); err != nil {
		return nil, err
	}
	err := withManager(windows.SC_MANAGER_CREATE_SERVICE, func(m *mgr.Mgr) error {
		s, err := m.CreateService(a.Name, program, mgr.Config{
			ServiceType: windows.SERVICE_WIN32_OWN_PROCESS << shared, StartType: startType, DelayedAutoStart: a.StartDelayed, ErrorControl: errorControl,
			DisplayName: cmp.Or(a.DisplayName, a.Name), Description: a.Description, LoadOrderGroup: a.LoadOrderGroup, Dependencies: a.Dependencies,
			ServiceStartName: a.AccountName, Password: a.AccountPassword,
		}, words[1:]...)
		if errors.Is(err, windows.ERROR_SERVICE_EXISTS) {
			return fn.SaltError("Service Already Exists: %s", a.Name)
		} else if err != nil {
			return err
		}
		return s.Close()
	})
	if err != nil {
		return nil, err
	}
	return info(ctx, env, a.nameArg)
}

type removeArgs struct {
	nameArg
	Timeout time.Duration `arg:"timeout" doc:"seconds to wait for it to go; by default 90"`
}

func remove(ctx context.Context, _ fn.Env, a removeArgs) (data.Value, error) {
	return true, Delete(ctx, a.Name, Options{Timeout: a.Timeout})
}

// Delete removes a service of Windows, and waits until it has gone. One that runs goes only when it stops.
func Delete(ctx context.Context, name string, o Options) error {
	if err := withService(name, windows.DELETE, (*mgr.Service).Delete); err != nil && !isMissing(err) && !errors.Is(err, windows.ERROR_SERVICE_MARKED_FOR_DELETE) {
		return err
	}
	return o.await(ctx, func() (bool, error) {
		available, err := scm{}.available(ctx, name)
		return !available, err
	})
}

// Uninstall stops a service of Windows, and removes it.
func Uninstall(ctx context.Context, name string) error {
	if err := stop(ctx, name, Options{}); err != nil {
		return err
	}
	return Delete(ctx, name, Options{})
}

// Install makes a service of Windows that runs a command as SYSTEM, at boot and again whenever it fails. It starts it too.
func Install(ctx context.Context, name, displayName, description string, command []string) error {
	err := withManager(windows.SC_MANAGER_CREATE_SERVICE, func(m *mgr.Mgr) error {
		config := mgr.Config{StartType: mgr.StartAutomatic, ErrorControl: mgr.ErrorNormal, DisplayName: displayName, Description: description}
		s, err := m.CreateService(name, command[0], config, command[1:]...)
		if err != nil {
			return err
		}
		defer s.Close()
		const day = 24 * 60 * 60
		if err = s.SetRecoveryActions([]mgr.RecoveryAction{{Type: mgr.ServiceRestart, Delay: 10 * time.Second}}, day); err != nil {
			return errors.Join(err, s.Delete())
		}
		return nil
	})
	if err != nil {
		return err
	}
	return start(ctx, name, Options{})
}
