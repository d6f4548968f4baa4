package cql

import (
	"slices"
	"strings"
	"time"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/tool/cql/syntax"
)

// The table options that have an effect.
const (
	ttlOption   = "default_time_to_live"
	graceOption = "gc_grace_seconds"
)

// ignoredOptions are the other table options of Cassandra and ScyllaDB, past and present. An
// unknown one is refused, since it may be one of the two above, misspelt.
var ignoredOptions = append(strings.Fields(`additional_write_policy allow_auto_snapshot auto_repair bloom_filter_fp_chance
	caching cdc comment compaction compression crc_check_chance dclocal_read_repair_chance extensions fast_path id
	incremental_backups index_interval max_index_interval memtable memtable_flush_period_in_ms min_index_interval
	nodesync paxos_grace_seconds per_partition_rate_limit populate_io_cache_on_flush read_repair read_repair_chance
	replicate_on_write speculative_retry synchronous_updates tablets tombstone_gc transactional_migration_from
	transactional_mode`), "compact storage")

// applyOptions changes o, and returns the options that have no effect.
func applyOptions(o *engine.TableOptions, options []syntax.Option) (ignored []syntax.Option, err error) {
	seen := map[string]bool{}
	for _, option := range options {
		switch name := option.Name.Text; {
		case seen[name]:
			err = option.Name.At.Errorf("the option %s is given twice", name)
		case name == ttlOption:
			o.TTL, err = seconds(option.Value)
			if o.TTL == 0 {
				o.TTL = engine.NoTTL
			}
		case name == graceOption && option.Value.Kind == syntax.Null:
			o.Grace = new(engine.AutomaticGrace)
		case name == graceOption:
			o.Grace = new(time.Duration)
			*o.Grace, err = seconds(option.Value)
		case slices.Contains(ignoredOptions, name):
			ignored = append(ignored, option)
		default:
			err = option.Name.At.Errorf("%s is not a table option", errorName(name))
		}
		seen[option.Name.Text] = true
		if err != nil {
			return nil, err
		}
	}
	return ignored, nil
}

// ignore gives one note of options that have no effect.
func (r *execution) ignore(options []syntax.Option) {
	names := make([]string, len(options))
	for i, option := range options {
		names[i] = shorten(option.Name.Text)
	}
	if len(names) == 1 {
		r.note(options[0].Name.At, "the option %s has no effect", names[0])
	} else if len(names) > 1 {
		r.note(options[0].Name.At, "the options %s have no effect", strings.Join(names, ", "))
	}
}

// seconds reads a TTL or a grace period. Null is zero.
func seconds(t syntax.Term) (time.Duration, error) {
	if t.Kind == syntax.Null {
		return 0, nil
	}
	isNumber := t.Kind == syntax.Integer || t.Kind == syntax.Float || t.Kind == syntax.String
	d, err := time.ParseDuration(t.Text + "s")
	roundsToZero := d == 0 && strings.Trim(t.Text, "0.") != "" // refused, because a TTL of zero means no expiry
	if !isNumber || err != nil || roundsToZero || strings.Trim(t.Text, "0123456789.") != "" {
		return 0, t.At.Errorf("expected a number of seconds, from 0 to 100 years, found %s", describeTerm(t))
	}
	return d, nil
}
