package cql

import (
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"time"

	"github.com/ringstone/ringstone/internal/tool/cql/syntax"
	"github.com/ringstone/ringstone/keycodec"
)

// generators are the functions that take no argument.
var generators = map[string]struct {
	typ  keycodec.Type
	make func(*Session) (keycodec.Value, error)
}{
	"uuid":             {typ: keycodec.UUID, make: (*Session).randomUUID},
	"now":              {typ: keycodec.TimeUUID, make: (*Session).uniqueTimeUUID},
	"currenttimeuuid":  {typ: keycodec.TimeUUID, make: (*Session).uniqueTimeUUID},
	"currenttimestamp": {typ: keycodec.Timestamp, make: func(s *Session) (keycodec.Value, error) { return toTimestamp(s.clock()) }},
	"currentdate":      {typ: keycodec.Date, make: func(s *Session) (keycodec.Value, error) { return toDate(s.clock()) }},
	"currenttime": {typ: keycodec.Time, make: func(s *Session) (keycodec.Value, error) {
		now := s.clock()
		return keycodec.Time.ValueOf(now.Sub(now.Truncate(day)))
	}},
}

// conversion is a function of a point in time, given as any type that holds one.
type conversion struct {
	typ   keycodec.Type
	apply func(time.Time) (keycodec.Value, error)
}

var conversions = map[string]conversion{
	"totimestamp":     {typ: keycodec.Timestamp, apply: toTimestamp},
	"todate":          {typ: keycodec.Date, apply: toDate},
	"tounixtimestamp": {typ: keycodec.Bigint, apply: toUnixTimestamp},
	"dateof":          {typ: keycodec.Timestamp, apply: toTimestamp},
	"unixtimestampof": {typ: keycodec.Bigint, apply: toUnixTimestamp},
	// A timeuuid's last eight bytes sort as signed ones.
	"mintimeuuid": {typ: keycodec.TimeUUID, apply: func(t time.Time) (keycodec.Value, error) {
		ticks, err := ticksOf(t.Truncate(time.Millisecond))
		return timeUUID(ticks, 0x8080808080808080), err
	}},
	"maxtimeuuid": {typ: keycodec.TimeUUID, apply: func(t time.Time) (keycodec.Value, error) {
		ticks, err := ticksOf(t.Truncate(time.Millisecond).Add(time.Millisecond - tick))
		return timeUUID(ticks, 0x7f7f7f7f7f7f7f7f), err
	}},
}

func (c *compiler) convert(t syntax.Term, f conversion) (expression, error) {
	argument := t.Items.First()
	typ := keycodec.Instant
	if argument.Kind == syntax.UUID {
		typ = keycodec.TimeUUID
	}
	e, err := c.compileAs(argument, typ)
	switch {
	case err != nil:
		return e, err
	case e.typ != keycodec.TimeUUID && e.typ != keycodec.Timestamp && e.typ != keycodec.Instant && e.typ != keycodec.Date:
		return e, argument.At.Errorf("%s takes a timeuuid, timestamp, instant or date, not %s", describeTerm(t), e.typ)
	}
	return e.then(f.typ, func(v keycodec.Value) (keycodec.Value, error) {
		v, err := f.apply(timeOf(v))
		return v, t.At.Wrap(err)
	}), nil
}

const day = 24 * time.Hour

func toTimestamp(t time.Time) (keycodec.Value, error) {
	return keycodec.Timestamp.ValueOf(t.Truncate(time.Millisecond))
}

func toUnixTimestamp(t time.Time) (keycodec.Value, error) {
	v, err := toTimestamp(t)
	return bigint(v.Int64()), err
}

func toDate(t time.Time) (keycodec.Value, error) {
	return keycodec.Date.ValueOf(t.Truncate(day))
}

// A timeuuid counts ticks, in 60 bits, from the first day of the Gregorian calendar.
const (
	tick           = 100 * time.Nanosecond
	ticksPerSecond = int64(time.Second / tick)
	gregorianStart = -12219292800 // in seconds since 1970
)

func ticksOf(t time.Time) (uint64, error) {
	seconds := t.Unix() - gregorianStart
	if seconds < 0 || seconds >= 1<<60/ticksPerSecond {
		return 0, fmt.Errorf("a timeuuid cannot hold the time %s", t.UTC().Format(time.RFC3339))
	}
	return uint64(seconds*ticksPerSecond + int64(t.Nanosecond())/int64(tick)), nil
}

func timeOf(v keycodec.Value) time.Time {
	if v.Kind() != keycodec.KindTimeUUID {
		return v.Time()
	}
	high := binary.BigEndian.Uint64(v.Bytes())
	ticks := int64(high&0xfff<<48 | high>>16&0xffff<<32 | high>>32)
	return time.Unix(ticks/ticksPerSecond+gregorianStart, ticks%ticksPerSecond*int64(tick))
}

func timeUUID(ticks, low uint64) keycodec.Value {
	const version = 0x1000
	id := binary.BigEndian.AppendUint64(nil, ticks<<32|ticks>>32&0xffff<<16|version|ticks>>48&0xfff)
	return keycodec.FromBytes(keycodec.KindTimeUUID, binary.BigEndian.AppendUint64(id, low))
}

// uniqueTimeUUID returns a timeuuid that sorts after all those that s has made.
func (s *Session) uniqueTimeUUID() (keycodec.Value, error) {
	ticks, err := ticksOf(s.clock())
	s.lastTick = max(ticks, s.lastTick+1)
	id := randomID()
	id[10] |= 1 // the multicast bit marks the node ID as random, and not a MAC address
	return timeUUID(s.lastTick, binary.BigEndian.Uint64(id[8:])), err
}

func (*Session) randomUUID() (keycodec.Value, error) {
	return keycodec.FromBytes(keycodec.KindUUID, randomID()), nil
}

// randomID returns a version 4 UUID.
func randomID() []byte {
	id := make([]byte, 16)
	rand.Read(id)             // it never fails
	id[6] = id[6]&0x0f | 0x40 // version 4
	id[8] = id[8]&0x3f | 0x80 // the variant of RFC 4122
	return id
}
