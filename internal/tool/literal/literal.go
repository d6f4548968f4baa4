// Package literal holds the spellings of values that CQL and both commands share, beyond
// keycodec's canonical one: a value or a key as a user types it, and a value as JSON.
//
// Whatever [keycodec.Type.Format] gives, [Parse] reads back, so a key that a command has
// printed can be given to another. Nothing is guessed; the many ways in which files spell
// values are for package transfer/parse. Start with Parse.
package literal

import (
	"fmt"
	"regexp"
	"strconv"

	"github.com/ringstone/ringstone/keycodec"
)

// timestampPattern is Cassandra's form of a timestamp, in which all after the date is optional.
var timestampPattern = regexp.MustCompile(`^([+-]?\d{4,})-(\d\d?)-(\d\d?)` + // date
	`(?:[T ](\d\d?):(\d\d?)(?::(\d\d?)(\.\d+)?)?)?` + // time
	` ?(?:Z|UTC|GMT|([+-]\d\d):?(\d\d)?)?$`) // zone

// Parse returns the value of type t that text spells, without CQL's quotes. That is its
// canonical text, or Cassandra's shorter forms of a timestamp, which are in UTC unless
// they say otherwise.
func Parse(t keycodec.Type, text string) (keycodec.Value, error) {
	v, err := t.Parse(text)
	isTimestamp := t == keycodec.Timestamp || t == keycodec.Instant
	if err == nil || len(text) > 100 || !isTimestamp {
		return v, err
	}
	p := timestampPattern.FindStringSubmatch(text)
	if p == nil {
		return v, fmt.Errorf("%w (it is not like '2024-12-31 23:59:59.999+01:00')", err)
	}
	zone := "Z"
	if p[8] != "" {
		zone = fmt.Sprintf("%s:%02s", p[8], p[9])
	}
	return t.Parse(fmt.Sprintf("%s-%02s-%02sT%02s:%02s:%02s%s%s", p[1], p[2], p[3], p[4], p[5], p[6], p[7], zone))
}

// Append appends v.String(), without making the string for the commonest kinds.
func Append(dst []byte, v keycodec.Value) []byte {
	switch v.Kind() {
	case keycodec.KindText, keycodec.KindASCII:
		return append(dst, v.Bytes()...)
	case keycodec.KindTinyint, keycodec.KindSmallint, keycodec.KindInt, keycodec.KindBigint:
		return strconv.AppendInt(dst, v.Int64(), 10)
	}
	return append(dst, v.String()...)
}
