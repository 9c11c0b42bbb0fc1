package accountstate

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/modules/accounts"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/passhash"
)

type passwordArgs struct {
	Password        data.Value `arg:"password" doc:"the password's hash"`
	HashPassword    bool       `arg:"hash_password" doc:"password is clear text, to be hashed"`
	EnforcePassword bool       `arg:"enforce_password" default:"true" doc:"replace a password that is already set"`
	EmptyPassword   bool       `arg:"empty_password" doc:"let the user log in with no password; overrides password"`
	PasswordLock    *bool      `arg:"password_lock" doc:"whether the password is locked; by default that is left alone"`
	Date            data.Value `arg:"date" doc:"the day of the password's last change: a date, or days since 1970"`
	MinDays         data.Value `arg:"mindays" doc:"days before the password may be changed again"`
	MaxDays         data.Value `arg:"maxdays" doc:"days that the password lasts"`
	InactDays       data.Value `arg:"inactdays" doc:"days in which an expired password may still be changed"`
	WarnDays        data.Value `arg:"warndays" doc:"days of warning before the password expires"`
	Expire          data.Value `arg:"expire" doc:"the day on which the account expires: a date, days since 1970, or -1 for never"`
}

// An age is one argument that counts days.
type age struct {
	argument string
	field    accounts.Age
	days     int
}

// ages returns those that were given.
func (a passwordArgs) ages() (ages []age, err error) {
	add := func(argument string, field accounts.Age, v data.Value) {
		text := accounts.Optional(v)
		if text == "" || (field == accounts.Expiry && text == "0") { // To shadow(5), an expiry of 0 is ambiguous.
			return
		}
		days, parseErr := accounts.ParseDays(text)
		if parseErr != nil {
			err = fmt.Errorf("%s: %w", argument, parseErr)
		}
		ages = append(ages, age{argument, field, days})
	}
	add("date", accounts.LastChange, a.Date)
	add("mindays", accounts.MinDays, a.MinDays)
	add("maxdays", accounts.MaxDays, a.MaxDays)
	add("inactdays", accounts.InactiveDays, a.InactDays)
	add("warndays", accounts.WarnDays, a.WarnDays)
	add("expire", accounts.Expiry, a.Expire)
	return ages, err
}

func (a passwordArgs) check() error {
	_, err := a.ages()
	if a.HashPassword {
		return err
	}
	return cmp.Or(err, accounts.CheckField("password", accounts.Optional(a.Password)))
}

// A passwordUpdate is what a user's line in /etc/shadow lacks. Nil fields are right as they are.
type passwordUpdate struct {
	before accounts.Shadow
	hash   *string
	locked *bool
	days   map[accounts.Age]int
}

// compareShadow adds to differences. It reads the file only if the state says something about it.
func (a passwordArgs) compareShadow(name string, differences *data.Map) (p passwordUpdate, err error) {
	ages, _ := a.ages()
	if len(ages) == 0 && accounts.Optional(a.Password) == "" && !a.EmptyPassword && a.PasswordLock == nil {
		return p, nil
	}
	if p.before, err = host.Shadow(name); err != nil {
		return p, err
	}
	if p.hash, err = a.newHash(p.before); err != nil {
		return p, err
	}
	after := p.before
	if p.hash != nil {
		if after.Hash = *p.hash; a.EmptyPassword {
			differences.Set("empty_password", true)
		} else {
			differences.Set("passwd", accounts.Redacted)
		}
	}
	p.days = map[accounts.Age]int{}
	for _, age := range ages {
		if after.Name == "" || after.Days[age.field] != age.days {
			differences.Set(age.argument, age.days)
			p.days[age.field] = age.days
		} else if age.field == accounts.LastChange && p.hash != nil { // Setting the hash moves it.
			p.days[age.field] = age.days
		}
	}
	// Unlocking an account that has no password would let anyone in.
	if lock := a.PasswordLock; lock != nil && *lock != after.Locked() && (*lock || !isUnset(after)) {
		differences.Set("password_lock", *lock)
		p.locked = lock
	}
	return p, nil
}

// isUnset reports the mark that useradd leaves: "!", or on Red Hat "!!".
func isUnset(s accounts.Shadow) bool {
	return s.Name == "" || (s.Locked() && strings.Trim(s.Hash, "!") == "")
}

// newHash returns nil if the present hash will do.
func (a passwordArgs) newHash(now accounts.Shadow) (*string, error) {
	password, present := accounts.Optional(a.Password), now.Hash
	if a.PasswordLock != nil && *a.PasswordLock { // The lock is no part of the password.
		present = strings.TrimPrefix(present, "!")
	}
	switch {
	case a.EmptyPassword && present == "" && now.Name != "":
		return nil, nil
	case a.EmptyPassword:
		return new(""), nil
	case password == "" || (!a.EnforcePassword && !isUnset(now)):
		return nil, nil
	case !a.HashPassword && (password == present || password == now.Hash):
		return nil, nil
	case !a.HashPassword:
		return &password, nil
	case passhash.Matches(password, present):
		return nil, nil
	}
	hash, err := accounts.Hash(password, "", "sha512")
	return &hash, err
}

// write sets the hash before the lock and the ages, since that resets both.
func (p passwordUpdate) write(ctx context.Context, name string) (err error) {
	if p.hash != nil {
		hash := *p.hash
		if p.locked != nil && *p.locked { // It is never usable, even for a moment.
			hash = "!" + hash
		}
		err = host.SetHash(ctx, name, hash)
	}
	if err == nil && p.locked != nil {
		err = host.SetLocked(ctx, name, *p.locked)
	}
	if err == nil && len(p.days) > 0 {
		err = host.SetDays(ctx, name, p.days)
	}
	return err
}

// apply writes, and adds what changed to changes, by the names that shadow.info uses.
func (p passwordUpdate) apply(ctx context.Context, name string, changes *data.Map) error {
	if p.hash == nil && p.locked == nil && len(p.days) == 0 {
		return nil
	}
	err := p.write(ctx, name)
	after, readErr := host.Shadow(name)
	if readErr != nil {
		return cmp.Or(err, readErr)
	}
	if after.Hash != p.before.Hash {
		changes.Set("passwd", accounts.Redacted)
	}
	for field, days := range after.Days {
		if days != p.before.Days[field] {
			changes.Set(accounts.Age(field).Key(), days)
		}
	}
	return err
}

// initialize sets up a new user's password. Here Salt names the changes by their arguments.
func (a passwordArgs) initialize(ctx context.Context, name string, changes *data.Map) error {
	a.EnforcePassword = true
	p, err := a.compareShadow(name, &data.Map{})
	if err == nil {
		err = p.write(ctx, name)
	}
	if err != nil {
		return err
	}
	if a.EmptyPassword {
		changes.Set("password", "")
	} else if accounts.Optional(a.Password) != "" {
		changes.Set("password", accounts.Redacted)
	}
	ages, _ := a.ages()
	for _, age := range ages {
		if _, changed := p.days[age.field]; changed || age.days != 0 {
			changes.Set(age.argument, age.days)
		}
	}
	return nil
}
