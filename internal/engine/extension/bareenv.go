package extension

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

var errNoJob = errors.New("this cannot be done while grains are collected or extensions are loaded")

// A bareEnv serves extensions that run outside any job. It has the built-in functions, and no master.
type bareEnv struct {
	host   *Host
	grains *data.Map
}

func (e bareEnv) Opts() *data.Map                                               { return e.host.cfg.Opts }
func (e bareEnv) Grains() *data.Map                                             { return e.grains.Copy() }
func (e bareEnv) Functions() *fn.Registry                                       { return e.host.builtin.Load() }
func (e bareEnv) Extensions() fn.Extensions                                     { return e.host }
func (e bareEnv) Notify(notice string)                                          { e.host.log.Warn(notice) }
func (bareEnv) Pillar(context.Context) (*data.Map, error)                       { return &data.Map{}, nil }
func (bareEnv) EditGrains(context.Context, func() (fn.GrainsEdit, error)) error { return errNoJob }
func (bareEnv) RefreshGrains(context.Context) error                             { return errNoJob }
func (bareEnv) Files() files.Source                                             { return noMaster{} }
func (bareEnv) Fleet() fn.Fleet                                                 { return noMaster{} }

// noMaster refuses everything that needs a master.
type noMaster struct{}

func (noMaster) Envs(context.Context) ([]string, error)                      { return nil, errNoJob }
func (noMaster) Open(context.Context, string, string) (io.ReadCloser, error) { return nil, errNoJob }
func (noMaster) ReadFile(context.Context, string, string) ([]byte, error)    { return nil, errNoJob }
func (noMaster) Nodegroups(context.Context) (*data.Map, error)               { return nil, errNoJob }
func (noMaster) StateOptions(context.Context) (*data.Map, error)             { return nil, errNoJob }
func (noMaster) RefreshPillar(context.Context) error                         { return errNoJob }
func (noMaster) FireEvent(context.Context, fn.Event) error                   { return errNoJob }
func (noMaster) MineChange(context.Context, fn.MineChange) error             { return errNoJob }

func (noMaster) List(context.Context, string, string) (files.Listing, error) {
	return files.Listing{}, errNoJob
}

func (noMaster) Stat(context.Context, string, string) (files.Info, error) {
	return files.Info{}, errNoJob
}

func (noMaster) RenderPillar(context.Context, fn.PillarRequest) (*data.Map, error) {
	return nil, errNoJob
}

func (noMaster) MineGet(context.Context, fn.MineQuery) (fn.MineAnswer, error) {
	return fn.MineAnswer{}, errNoJob
}

func (noMaster) Publish(context.Context, fn.PeerCall) (fn.PeerAnswer, error) {
	return fn.PeerAnswer{}, errNoJob
}

func (noMaster) Runner(context.Context, string, fn.Args, time.Duration) (fn.Result, []string, error) {
	return fn.Result{}, nil, errNoJob
}
