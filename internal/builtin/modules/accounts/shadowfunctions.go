package accounts

import (
	"context"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

func registerShadow(r *fn.Registry) {
	fn.Add(r, "shadow.info", "Return a user's password hash and its ages.", shadowInfo)
	fn.Add(r, "shadow.list_users", "List the users in /etc/shadow.", shadowUsers)
	fn.Add(r, "shadow.default_hash", "Return the hash of a user who has no password yet.", defaultHash)
	fn.Add(r, "shadow.gen_password", "Hash a password.", generatePassword)
	fn.Add(r, "shadow.set_password", "Set a user's password hash.", verdict(setPassword))
	fn.Add(r, "shadow.del_password", "Empty a user's password.", verdict(func(ctx context.Context, a nameArgs) error {
		return a.SetHash(ctx, a.Name, "")
	}))
	fn.Add(r, "shadow.lock_password", "Make a user's password unusable.", verdict(func(ctx context.Context, a nameArgs) error {
		return a.SetLocked(ctx, a.Name, true)
	}))
	fn.Add(r, "shadow.unlock_password", "Make a locked password usable.", verdict(func(ctx context.Context, a nameArgs) error {
		return a.SetLocked(ctx, a.Name, false)
	}))
	registerAges(r)
}

func shadowInfo(_ context.Context, _ fn.Env, a nameArgs) (data.Value, error) {
	shadow, err := a.Shadow(a.Name)
	return shadow.info(), err
}

func shadowUsers(_ context.Context, _ fn.Env, a System) (data.Value, error) {
	names, err := a.shadowNames()
	return data.ListOf(names...), err
}

func defaultHash(context.Context, fn.Env, struct{}) (data.Value, error) { return "!", nil }

type generateArgs struct {
	Password  string `arg:"password,required" doc:"the password"`
	Salt      string `arg:"crypt_salt" doc:"the salt; by default a random one"`
	Algorithm string `arg:"algorithm" default:"sha512" doc:"sha512, sha256, blowfish or md5"`
}

func generatePassword(_ context.Context, _ fn.Env, a generateArgs) (data.Value, error) {
	return Hash(a.Password, a.Salt, a.Algorithm)
}

type passwordArgs struct {
	nameArg
	Hash       string     `arg:"password,required" doc:"the hash, as from shadow.gen_password"`
	UseUsermod data.Value `arg:"use_usermod" default:"false" doc:"ignored: usermod would show the hash to every user"`
	System
}

func setPassword(ctx context.Context, a passwordArgs) error { return a.SetHash(ctx, a.Name, a.Hash) }

// registerAges needs a struct for each function, since each names its argument differently.
func registerAges(r *fn.Registry) {
	fn.Add(r, "shadow.set_date", "Set the day of a password's last change.", verdict(func(ctx context.Context, a struct {
		nameArg
		Days string `arg:"date,required" doc:"a date, or days since 1970"`
		System
	}) error {
		return a.setAge(ctx, a.Name, LastChange, a.Days)
	}))
	fn.Add(r, "shadow.set_expire", "Set the day on which an account expires.", verdict(func(ctx context.Context, a struct {
		nameArg
		Days string `arg:"expire,required" doc:"a date, days since 1970, or -1 for never"`
		System
	}) error {
		return a.setAge(ctx, a.Name, Expiry, a.Days)
	}))
	fn.Add(r, "shadow.set_mindays", "Set how soon a password may be changed again.", verdict(func(ctx context.Context, a struct {
		nameArg
		Days string `arg:"mindays,required" doc:"days"`
		System
	}) error {
		return a.setAge(ctx, a.Name, MinDays, a.Days)
	}))
	fn.Add(r, "shadow.set_maxdays", "Set how long a password lasts.", verdict(func(ctx context.Context, a struct {
		nameArg
		Days string `arg:"maxdays,required" doc:"days"`
		System
	}) error {
		return a.setAge(ctx, a.Name, MaxDays, a.Days)
	}))
	fn.Add(r, "shadow.set_warndays", "Set how early a user is warned that the password expires.", verdict(func(ctx context.Context, a struct {
		nameArg
		Days string `arg:"warndays,required" doc:"days"`
		System
	}) error {
		return a.setAge(ctx, a.Name, WarnDays, a.Days)
	}))
	fn.Add(r, "shadow.set_inactdays", "Set how long an expired password may still be changed.", verdict(func(ctx context.Context, a struct {
		nameArg
		Days string `arg:"inactdays,required" doc:"days"`
		System
	}) error {
		return a.setAge(ctx, a.Name, InactiveDays, a.Days)
	}))
}

func (s System) setAge(ctx context.Context, name string, age Age, text string) error {
	days, err := ParseDays(text)
	if err != nil {
		return err
	}
	return s.SetDays(ctx, name, map[Age]int{age: days})
}
