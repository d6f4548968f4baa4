package ringstone

import (
	"math"

	"github.com/ringstone/ringstone/bench/internal/data"
	"github.com/ringstone/ringstone/bench/internal/driver"
	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/keycodec"
)

// lending is a session that uses untyped rows, and reads through Lend and Cursor.
type lending struct {
	session[engine.Row]
	row  [7]keycodec.Value
	text []byte
}

func openLending(db *engine.DB, shape data.Shape) (opener, error) {
	table, err := db.Table(tableName)
	return func(hint driver.Hint) driver.Session {
		s := newLending(db, table, shape, hint)
		if hint.Prepared {
			return prepareLending(s)
		}
		return s
	}, err
}

func newLending(db *engine.DB, table *engine.Table[engine.Row], shape data.Shape, hint driver.Hint) *lending {
	s := &lending{session: newSession(db, table, shape, hint)}
	s.convert = s.values
	s.count = func(v engine.Row) error {
		s.tally.Add(s.digest(v))
		return nil
	}
	return s
}

func (s *lending) textOf(v string) keycodec.Value {
	s.text = append(s.text, v...)
	return keycodec.FromBytes(keycodec.KindText, s.text[len(s.text)-len(v):])
}

func double(f float64) keycodec.Value {
	return keycodec.FromWord(keycodec.KindDouble, math.Float64bits(f))
}
func integer(n int64) keycodec.Value { return keycodec.FromWord(keycodec.KindInt, uint64(n)) }
func bigint(n int64) keycodec.Value  { return keycodec.FromWord(keycodec.KindBigint, uint64(n)) }

// values returns r as a row, valid until the next call.
func (s *lending) values(r *data.Row) engine.Row {
	v := &s.row
	s.text = s.text[:0]
	switch s.shape {
	case data.Sensor, data.Feed:
		v[0] = s.textOf(r.Name)
		v[1] = timestamp(r)
		v[2] = double(r.Temp)
		v[3] = double(r.Humidity)
		v[4] = integer(r.Number)
		v[5] = s.textOf(r.Text)
		if s.shape == data.Feed {
			return v[:7]
		}
		return v[:6]
	case data.Profile:
		v[0] = s.textOf(r.Name)
		v[1] = s.textOf(r.Label)
		v[2] = integer(r.Number)
		v[3] = s.textOf(r.Text)
		return v[:4]
	case data.Chat:
		v[0] = bigint(r.Channel)
		v[1] = integer(int64(r.Bucket))
		v[2] = bigint(r.Clustering)
		v[3] = bigint(r.Number)
		v[4] = s.textOf(r.Text)
		return v[:5]
	}
	v[0] = s.textOf(r.Name)
	v[1] = bigint(r.Clustering)
	v[2] = s.textOf(r.Text)
	return v[:3]
}

func (s *lending) digest(row engine.Row) uint64 {
	text := func(v *keycodec.Value) uint64 { return data.Bytes(v.Bytes()) }
	number := func(v *keycodec.Value) int64 { return int64(v.Word()) }
	switch s.shape {
	case data.Sensor, data.Feed:
		var firmware uint64
		if s.shape == data.Feed {
			firmware = text(&row[6])
		}
		v := (*[6]keycodec.Value)(row)
		temp := math.Float64frombits(v[2].Word())
		humidity := math.Float64frombits(v[3].Word())
		return data.SensorDigest(text(&v[0]), number(&v[1]), temp, humidity, number(&v[4]), text(&v[5]), firmware)
	case data.Profile:
		v := (*[4]keycodec.Value)(row)
		return data.ProfileDigest(text(&v[0]), text(&v[1]), number(&v[2]), text(&v[3]))
	case data.Chat:
		v := (*[5]keycodec.Value)(row)
		return data.ChatDigest(number(&v[0]), int32(number(&v[1])), number(&v[2]), number(&v[3]), text(&v[4]))
	}
	return data.LinesDigest(text(&row[0]), number(&row[1]), text(&row[2]))
}

func (s *lending) Get(key *data.Row, t *data.Tally) error {
	s.tally = t
	switch s.shape {
	case data.Sensor, data.Feed:
		return unlessNotFound(s.table.Lend(ctx, s.count, key.Name, timestamp(key)))
	case data.Profile:
		return unlessNotFound(s.table.Lend(ctx, s.count, key.Name))
	case data.Chat:
		return unlessNotFound(s.table.Lend(ctx, s.count, key.Channel, key.Bucket, key.Clustering))
	}
	return unlessNotFound(s.table.Lend(ctx, s.count, key.Name, key.Clustering))
}

func (s *lending) Scan(key *data.Row, limit int, reverse bool, t *data.Tally) error {
	return s.drain(s.query(key, limit, reverse).Cursor(ctx), t)
}

func (s *lending) ScanAll(t *data.Tally) error { return s.drain(s.table.Scan().Cursor(ctx), t) }

func (s *lending) drain(c *engine.Cursor, t *data.Tally) error {
	for c.Next() {
		t.Add(s.digest(c.Row()))
	}
	return c.Err()
}
