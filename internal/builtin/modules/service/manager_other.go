//go:build !windows

package service

import "github.com/brine-fleet/brine/internal/engine/fn"

func windowsBackend() backend { return nil }

func registerForWindows(*fn.Registry) {}
