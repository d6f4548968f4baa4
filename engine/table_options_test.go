package engine_test

import (
	"math"
	"testing"
	"time"

	"github.com/ringstone/ringstone/engine"
)

// optionSetters are the two ways to change the options of the table "a".
var optionSetters = map[string]func(*rig, engine.TableOptions) error{
	"OpenTable":       func(r *rig, o engine.TableOptions) error { return opens[item](r, "a", &o) },
	"SetTableOptions": func(r *rig, o engine.TableOptions) error { return r.db.SetTableOptions(ctx, "a", o) },
}

func TestUnsetOptionKeepsWhatIsStored(t *testing.T) {
	type options = engine.TableOptions
	for name, set := range optionSetters {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			for _, step := range []struct{ given, want options }{
				{options{TTL: day}, options{TTL: day}},
				{options{Grace: new(time.Hour)}, options{TTL: day, Grace: new(time.Hour)}},
				{options{TTL: 2 * day}, options{TTL: 2 * day, Grace: new(time.Hour)}},
				{options{}, options{TTL: 2 * day, Grace: new(time.Hour)}},
				{options{Grace: new(engine.AutomaticGrace)}, options{TTL: 2 * day}},
				{options{Grace: new(time.Duration)}, options{TTL: 2 * day, Grace: new(time.Duration)}},
				{options{TTL: engine.NoTTL}, options{Grace: new(time.Duration)}},
			} {
				r.ok(set(r, step.given))
				r.crash()
				same(r, try(r.db.Schema("a")).in(r).Options, step.want)
			}
		})
	}
}

func TestNegativeOptionsAreRefused(t *testing.T) {
	r := newRig(t)
	for _, set := range optionSetters {
		for _, d := range []time.Duration{-1, -time.Microsecond, -time.Second, math.MinInt64} {
			r.is(set(r, engine.TableOptions{TTL: d}), engine.ErrLimit, "TTL")
			r.is(set(r, engine.TableOptions{Grace: &d}), engine.ErrInvalid, "grace")
		}
		r.is(set(r, engine.TableOptions{TTL: engine.AutomaticGrace}), engine.ErrLimit, "TTL")
		r.is(set(r, engine.TableOptions{Grace: new(engine.NoTTL)}), engine.ErrInvalid, "grace")
	}
}

func TestNewTableTakesTheOptionsThatReset(t *testing.T) {
	r := newRig(t)
	r.ok(opens[item](r, "new", &engine.TableOptions{TTL: engine.NoTTL, Grace: new(engine.AutomaticGrace)}))
	same(r, try(r.db.Schema("new")).in(r).Options, engine.TableOptions{})
}
