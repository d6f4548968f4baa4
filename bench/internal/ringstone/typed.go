package ringstone

import (
	"time"

	"github.com/ringstone/ringstone/bench/internal/data"
	"github.com/ringstone/ringstone/bench/internal/driver"
	"github.com/ringstone/ringstone/engine"
)

type sensor struct {
	Device         string    `ringstone:"device,partition"`
	At             time.Time `ringstone:"at,clustering,desc,type=timestamp"`
	Temp, Humidity float64
	Battery        int32
	Status         string
}

type feed struct {
	sensor
	Firmware string `ringstone:"firmware,static"`
}

type profile struct {
	Email string `ringstone:"email,partition"`
	Name  string
	Age   int32
	Bio   string
}

type chat struct {
	Channel int64 `ringstone:"channel,partition"`
	Bucket  int32 `ringstone:"bucket,partition"`
	ID      int64 `ringstone:"id,clustering,desc"`
	Author  int64
	Body    string
}

type line struct {
	Name     string `ringstone:"name,partition"`
	Position int64  `ringstone:"position,clustering"`
	Body     string
}

func sensorOf(r *data.Row) sensor {
	return sensor{
		Device:   r.Name,
		At:       time.UnixMilli(r.Clustering),
		Temp:     r.Temp,
		Humidity: r.Humidity,
		Battery:  int32(r.Number),
		Status:   r.Text,
	}
}

func (v *sensor) digest(firmware uint64) uint64 {
	return data.SensorDigest(data.String(v.Device), v.At.UnixMilli(), v.Temp, v.Humidity, int64(v.Battery), data.String(v.Status), firmware)
}

// openTyped creates a table of the shape if need be.
func openTyped(db *engine.DB, name string, shape data.Shape) (opener, error) {
	switch shape {
	case data.Sensor:
		return openStruct(db, name, shape, sensorOf, func(v sensor) uint64 { return v.digest(0) })
	case data.Feed:
		return openStruct(db, name, shape,
			func(r *data.Row) feed { return feed{sensor: sensorOf(r)} },
			func(v feed) uint64 { return v.digest(data.String(v.Firmware)) })
	case data.Profile:
		return openStruct(db, name, shape,
			func(r *data.Row) profile {
				return profile{Email: r.Name, Name: r.Label, Age: int32(r.Number), Bio: r.Text}
			},
			func(v profile) uint64 {
				return data.ProfileDigest(data.String(v.Email), data.String(v.Name), int64(v.Age), data.String(v.Bio))
			})
	case data.Chat:
		return openStruct(db, name, shape,
			func(r *data.Row) chat {
				return chat{
					Channel: r.Channel,
					Bucket:  r.Bucket,
					ID:      r.Clustering,
					Author:  r.Number,
					Body:    r.Text,
				}
			},
			func(v chat) uint64 { return data.ChatDigest(v.Channel, v.Bucket, v.ID, v.Author, data.String(v.Body)) })
	}
	return openStruct(db, name, shape,
		func(r *data.Row) line { return line{Name: r.Name, Position: r.Clustering, Body: r.Text} },
		func(v line) uint64 { return data.LinesDigest(data.String(v.Name), v.Position, data.String(v.Body)) })
}

type typed[T any] struct {
	session[T]
	digest func(T) uint64
}

func openStruct[T any](db *engine.DB, name string, shape data.Shape, convert func(*data.Row) T, digest func(T) uint64) (opener, error) {
	table, err := engine.OpenTable[T](db, name, nil)
	return func(hint driver.Hint) driver.Session {
		s := &typed[T]{session: newSession(db, table, shape, hint), digest: digest}
		s.convert = convert
		s.count = func(v T) error {
			s.tally.Add(digest(v))
			return nil
		}
		if hint.Prepared {
			return prepareTyped(s)
		}
		return s
	}, err
}

func (s *typed[T]) Get(key *data.Row, t *data.Tally) (err error) {
	var v T
	switch s.shape {
	case data.Sensor, data.Feed:
		v, err = s.table.Get(ctx, key.Name, time.UnixMilli(key.Clustering))
	case data.Profile:
		v, err = s.table.Get(ctx, key.Name)
	case data.Chat:
		v, err = s.table.Get(ctx, key.Channel, key.Bucket, key.Clustering)
	default:
		v, err = s.table.Get(ctx, key.Name, key.Clustering)
	}
	if err == nil {
		t.Add(s.digest(v))
	}
	return unlessNotFound(err)
}

func (s *typed[T]) Scan(key *data.Row, limit int, reverse bool, t *data.Tally) error {
	s.tally = t
	return s.query(key, limit, reverse).Each(ctx, s.count)
}

func (s *typed[T]) ScanAll(t *data.Tally) error {
	s.tally = t
	return s.table.Scan().Each(ctx, s.count)
}
