package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unsafe"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/svc"
	"golang.org/x/sys/windows/svc/mgr"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/process"
)

// scm is the service control manager of Windows.
type scm struct{}

func windowsBackend() backend { return scm{} }

// withManager asks only for the rights that it needs, so that any user may look.
func withManager(access uint32, use func(*mgr.Mgr) error) error {
	handle, err := windows.OpenSCManager(nil, nil, access)
	if err != nil {
		return fmt.Errorf("cannot reach the service manager: %w", err)
	}
	defer windows.CloseServiceHandle(handle) //nolint:errcheck // It was only a handle.
	return use(&mgr.Mgr{Handle: handle})
}

func withService(name string, access uint32, use func(*mgr.Service) error) error {
	return withManager(windows.SC_MANAGER_CONNECT, func(m *mgr.Mgr) error {
		wide, err := windows.UTF16PtrFromString(name)
		s := &mgr.Service{Name: name}
		if err == nil {
			s.Handle, err = windows.OpenService(m.Handle, wide, access)
		}
		if err != nil {
			return fn.SaltError("Failed To Open %s: %w", name, err)
		}
		defer s.Close()
		return use(s)
	})
}

func isMissing(err error) bool {
	return errors.Is(err, windows.ERROR_SERVICE_DOES_NOT_EXIST) || errors.Is(err, windows.ERROR_INVALID_NAME)
}

func statusOf(name string) (status svc.Status, err error) {
	err = withService(name, windows.SERVICE_QUERY_STATUS, func(s *mgr.Service) error {
		status, err = s.Query()
		return err
	})
	return status, err
}

// maxConfig is the most that the system says a service's settings take.
const maxConfig = 8 << 10

// configOf is mgr's Config without the later additions to a service's settings, any of which can fail by itself.
func configOf(s *mgr.Service) (*windows.QUERY_SERVICE_CONFIG, error) {
	config := (*windows.QUERY_SERVICE_CONFIG)(unsafe.Pointer(new([maxConfig / 8]uint64)))
	return config, windows.QueryServiceConfig(s.Handle, config, maxConfig, new(uint32))
}

// additionOf returns one of those additions, or its zero value.
func additionOf[T any](s *mgr.Service, level uint32) *T {
	buffer := unsafe.Pointer(new([maxConfig / 8]uint64))
	_ = windows.QueryServiceConfig2(s.Handle, level, (*byte)(buffer), maxConfig, new(uint32))
	return (*T)(buffer)
}

func isDelayed(s *mgr.Service) bool {
	return additionOf[windows.SERVICE_DELAYED_AUTO_START_INFO](s, windows.SERVICE_CONFIG_DELAYED_AUTO_START_INFO).IsDelayedAutoStartUp != 0
}

func startTypeOf(name string) (startType uint32, err error) {
	err = withService(name, windows.SERVICE_QUERY_CONFIG, func(s *mgr.Service) error {
		config, err := configOf(s)
		startType = config.StartType
		return err
	})
	return startType, err
}

// startTypes are Salt's words, in the order of their numbers.
func startTypes() []string { return []string{"Boot", "System", "Auto", "Manual", "Disabled"} }

func numberOf(argument, word string, words []string) (uint32, error) {
	i := slices.IndexFunc(words, func(known string) bool { return strings.EqualFold(known, word) })
	if i < 0 {
		return 0, fmt.Errorf("%s: got %q, want one of %s", argument, word, strings.ToLower(strings.Join(words, ", ")))
	}
	return uint32(i), nil
}

func (a StartArgs) parse() (startType uint32, err error) {
	if startType, err = numberOf("start_type", cmp.Or(a.StartType, "auto"), startTypes()); err == nil && a.StartDelayed && startType != mgr.StartAutomatic {
		err = errors.New("start_delayed needs the start_type auto")
	}
	return startType, err
}

func setStartType(name string, startType uint32, delayed bool) error {
	return withService(name, windows.SERVICE_QUERY_CONFIG|windows.SERVICE_CHANGE_CONFIG, func(s *mgr.Service) error {
		const same = windows.SERVICE_NO_CHANGE
		if err := windows.ChangeServiceConfig(s.Handle, same, startType, same, nil, nil, nil, nil, nil, nil, nil); err != nil {
			return err
		} else if startType != mgr.StartAutomatic || delayed == isDelayed(s) {
			return nil
		}
		info := windows.SERVICE_DELAYED_AUTO_START_INFO{IsDelayedAutoStartUp: map[bool]uint32{true: 1}[delayed]}
		return windows.ChangeServiceConfig2(s.Handle, windows.SERVICE_CONFIG_DELAYED_AUTO_START_INFO, (*byte)(unsafe.Pointer(&info)))
	})
}

func (scm) all(context.Context) (names []string, err error) {
	err = withManager(windows.SC_MANAGER_ENUMERATE_SERVICE, func(m *mgr.Mgr) error {
		names, err = m.ListServices()
		return err
	})
	return sortedSet(names), err
}

func (scm) available(_ context.Context, name string) (bool, error) {
	_, err := statusOf(name)
	if isMissing(err) {
		return false, nil
	}
	return err == nil, err
}

// enabled is false, as in Salt, for a service that starts on demand.
func (scm) enabled(_ context.Context, name string) (bool, error) {
	startType, err := startTypeOf(name)
	return err == nil && startType <= mgr.StartAutomatic, err
}

func (scm) running(_ context.Context, name string) (bool, error) {
	status, err := statusOf(name)
	if isMissing(err) {
		return false, nil
	}
	return status.State == svc.Running || status.State == svc.StopPending, err
}

func (scm) pid(_ context.Context, name string) int {
	status, _ := statusOf(name) // If it cannot be asked, the action says so.
	return int(status.ProcessId)
}

func (scm) act(ctx context.Context, name string, action Action, o Options) error {
	if action == Reload || action == ForceReload {
		return errors.New("a service cannot be reloaded on Windows; restart it")
	}
	if action != Start {
		if err := stop(ctx, name, o); err != nil {
			return fn.SaltError("Failed To Stop %s: %w", name, err)
		}
	}
	if action != Stop {
		if err := start(ctx, name, o); err != nil {
			return fn.SaltError("Failed To Start %s: %w", name, err)
		}
	}
	return nil
}

// start first makes a disabled service one that starts on demand, as Salt does.
func start(ctx context.Context, name string, o Options) error {
	startType, err := startTypeOf(name)
	if err == nil && startType == mgr.StartDisabled {
		err = setStartType(name, mgr.StartManual, false)
	}
	if err != nil {
		return err
	}
	return withService(name, windows.SERVICE_START|windows.SERVICE_QUERY_STATUS, func(s *mgr.Service) error {
		asked := false
		return o.await(ctx, func() (bool, error) {
			switch status, err := s.Query(); {
			case err != nil || status.State == svc.Running:
				return true, err
			case status.State != svc.Stopped:
				return false, nil
			case asked:
				return true, fmt.Errorf("it stopped again, with exit code %d", cmp.Or(status.ServiceSpecificExitCode, status.Win32ExitCode))
			}
			if err := s.Start(); err != nil && !errors.Is(err, windows.ERROR_SERVICE_ALREADY_RUNNING) {
				return true, err
			}
			asked = true
			return false, nil
		})
	})
}

func stop(ctx context.Context, name string, o Options) error {
	return withService(name, windows.SERVICE_STOP|windows.SERVICE_QUERY_STATUS, func(s *mgr.Service) error {
		asked := false
		return o.await(ctx, func() (bool, error) {
			status, err := s.Query()
			if err != nil || status.State == svc.Stopped {
				return true, err
			} else if !asked && (status.State == svc.Running || status.State == svc.Paused) { // On its way to either, it takes no orders.
				if _, err = s.Control(svc.Stop); errors.Is(err, windows.ERROR_SERVICE_NOT_ACTIVE) {
					err = nil
				}
				asked = true
			}
			return false, err
		})
	})
}

// commandFor has net.exe wait for the stop.
func (scm) commandFor(name string, action Action) ([]string, error) {
	shell, _ := process.Find("cmd.exe", process.SystemDirs())
	net, found := process.Find("net.exe", process.SystemDirs())
	if !found || strings.ContainsAny(name, `"%&|<>^()`) {
		return nil, fmt.Errorf("the minion's service %s cannot be handed to net.exe", name)
	} else if action == Stop {
		return []string{net, "stop", name}, nil
	}
	return []string{shell, "/d", "/c", net, "stop", name, "&", net, "start", name}, nil
}

func (scm) setEnabled(_ context.Context, name string, enabled bool, o Options) error {
	if !enabled {
		return setStartType(name, mgr.StartDisabled, false)
	}
	startType, err := StartArgs{o.StartType, o.StartDelayed}.parse()
	if err != nil {
		return err
	}
	return setStartType(name, startType, o.StartDelayed)
}
