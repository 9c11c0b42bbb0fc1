package check

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/fleet/saltdata"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/target"
)

// pure lists the functions that a render may call: they read only their arguments, the minion's
// facts and the file server. A function that is added to Brine is withheld until it is listed.
const pure = `
	config.backup_mode config.dot_vals config.get config.items config.manage_mode config.merge config.option config.valid_fileproto
	cp.envs cp.list_master cp.list_master_dirs cp.list_master_symlinks cp.list_states
	defaults.deepcopy defaults.get defaults.merge defaults.update
	file.basename file.dirname file.join file.normpath
	grains.equals grains.fetch grains.filter_by grains.get grains.has_value grains.item grains.items grains.ls
	hashutil.base64_b64decode hashutil.base64_b64encode hashutil.digest hashutil.hmac_compute hashutil.md5_digest
	hashutil.sha256_digest hashutil.sha512_digest
	match.compound match.filter_by match.glob match.grain match.grain_pcre match.ifelse match.ipcidr match.list match.pcre
	match.pillar match.pillar_pcre match.search_by mine.get
	netaddress.list_cidr_ips network.calc_net network.convert_cidr network.ip_in_subnet network.iphexval network.is_loopback
	network.is_private network.reverse_ip
	pillar.data pillar.fetch pillar.filter_by pillar.get pillar.item pillar.items pillar.keys pillar.ls pillar.obfuscate pillar.raw
	random.get_str random.hash random.rand_int random.sample random.seed random.shuffle
	slsutil.banner slsutil.boolstr slsutil.deserialize slsutil.dir_exists slsutil.file_exists slsutil.findup slsutil.merge
	slsutil.merge_all slsutil.path_exists slsutil.renderer slsutil.serialize slsutil.update
	test.echo test.false test.ping test.true test.version`

// A guard is the fn.Overlay that stands in for every function but the pure ones.
type guard struct {
	*catalog
	pure []string
}

func (g guard) Find(_ context.Context, _ fn.Env, name string, builtIn bool) (*fn.Function, error) {
	custom := g.owner(executionKind, name) != nil
	if !custom && (!builtIn || slices.Contains(g.pure, name)) {
		return nil, nil
	}
	run := func(context.Context, fn.Env, fn.Args) (data.Value, error) {
		if strings.HasPrefix(name, "log.") && !custom {
			return true, nil // What a template logs may be a secret.
		}
		return nil, &fn.WithheldError{What: name}
	}
	return fn.Define(fn.Definition{Name: name, Origin: g.catalog, Run: run}), nil
}

func (g guard) Names(_ context.Context, _ fn.Env, module string) (names []string) {
	for key, units := range g.custom {
		if key.folder == folderOf(executionKind) && (module == "" || key.module == module) {
			for _, u := range units {
				for function := range u.functions {
					names = append(names, key.module+"."+function)
				}
			}
		}
	}
	return names
}

// A cachedFleet is the minions of Salt's cache, and the fn.Fleet and fn.Extensions of their renders.
type cachedFleet struct {
	*site
	minions       []*saltdata.Minion
	functions     *fn.Registry
	versionGrains *data.Map
	mines         sync.Map // by mineQuery; each a function that gives the answer
}

// A sandbox is the fn.Env of a cached minion. It can change nothing.
type sandbox struct {
	*cachedFleet
	opts, grains, pillar *data.Map
}

func withheld(what string) error { return &fn.WithheldError{What: what} }

func (s *sandbox) Opts() *data.Map                           { return s.opts }
func (s *sandbox) Grains() *data.Map                         { return s.grains }
func (s *sandbox) Pillar(context.Context) (*data.Map, error) { return s.pillar, nil }
func (s *sandbox) Functions() *fn.Registry                   { return s.functions }
func (s *sandbox) Extensions() fn.Extensions                 { return s }
func (s *sandbox) Files() files.Source                       { return s.states.files }
func (s *sandbox) Fleet() fn.Fleet                           { return s }
func (*sandbox) Notify(string)                               {}
func (*sandbox) States(builtin *fn.Registry) *fn.Registry    { return builtin }
func (*sandbox) RefreshGrains(context.Context) error         { return withheld("a refresh") }
func (*sandbox) RefreshPillar(context.Context) error         { return withheld("a refresh") }
func (*sandbox) FireEvent(context.Context, fn.Event) error   { return withheld("an event") }

func (*sandbox) MineChange(context.Context, fn.MineChange) error {
	return withheld("a change of the mine")
}

func (s *sandbox) Nodegroups(context.Context) (*data.Map, error)   { return s.cfg.Nodegroups, nil }
func (s *sandbox) StateOptions(context.Context) (*data.Map, error) { return s.cfg.StateOptions(), nil }

func (*sandbox) EditGrains(context.Context, func() (fn.GrainsEdit, error)) error {
	return withheld("a change of grains")
}

func (*sandbox) RunScript(context.Context, fn.Env, fn.Script) (data.Value, error) {
	return nil, withheld("the py renderer")
}

func (*sandbox) Publish(context.Context, fn.PeerCall) (fn.PeerAnswer, error) {
	return fn.PeerAnswer{}, withheld("a job")
}

func (*sandbox) Runner(context.Context, string, fn.Args, time.Duration) (fn.Result, []string, error) {
	return fn.Result{}, nil, withheld("a runner")
}

func (s *sandbox) RenderPillar(ctx context.Context, request fn.PillarRequest) (*data.Map, error) {
	if request == (fn.PillarRequest{}) {
		return s.pillar, nil
	}
	return s.compilePillar(ctx, data.Str(s.opts.Value("id")), s.grains, request)
}

func (f *cachedFleet) compilePillar(ctx context.Context, id string, grains *data.Map, request fn.PillarRequest) (*data.Map, error) {
	opts := f.cfg.Opts.Copy()
	opts.Set("id", id)
	return f.compiler.Compile(ctx, &sandbox{cachedFleet: f, opts: opts, grains: grains}, request)
}

type mineQuery struct {
	target target.Spec
	name   string
}

// MineGet answers from Salt's cached mines, with no regard to who may read them.
func (f *cachedFleet) MineGet(_ context.Context, query fn.MineQuery) (answer fn.MineAnswer, _ error) {
	for _, name := range query.Names {
		read, _ := f.mines.LoadOrStore(mineQuery{query.Target, name}, sync.OnceValues(func() (*data.Map, error) { return f.mine(query.Target, name) }))
		values, err := read.(func() (*data.Map, error))()
		if err != nil {
			return answer, err
		}
		answer.Values = append(answer.Values, values.Copy())
	}
	return answer, nil
}

func (f *cachedFleet) mine(spec target.Spec, name string) (*data.Map, error) {
	parsed, err := target.Parse(spec, f.cfg.Nodegroups)
	if err != nil {
		return nil, err
	}
	values := &data.Map{}
	for _, m := range f.minions {
		value, stored := m.Mine.Value.Get(name)
		facts := target.Facts{ID: m.ID, Grains: m.Grains.Value}
		if stored && parsed.ReadsPillar() {
			facts.Pillar = m.Pillar.Open()
		}
		if !stored || parsed.Match(facts) != target.Yes {
			continue
		}
		if guarded, _ := value.(*data.Map); guarded.Has("__saltmine_acl__") {
			value = guarded.Value("__data__")
		}
		values.Set(m.ID, value)
	}
	return values, nil
}
