package main

import (
	"context"
	"errors"
	"slices"

	"github.com/ringstone/ringstone/engine"
)

// Message is a row of PRIMARY KEY (room, seq). A room's messages are numbered from 1.
type Message struct {
	Room string `ringstone:"room,partition"`
	Seq  int64  `ringstone:"seq,clustering"`
	// Latest is the room's highest Seq. Being static, it outlives deleted messages.
	Latest     int64 `ringstone:"latest,static,type=counter"`
	From, Text string
}

// Member is a row of PRIMARY KEY (room, user).
type Member struct {
	Room string `ringstone:"room,partition"`
	User string `ringstone:"user,clustering"`
	// Unread counts the messages after Seen that others sent.
	Seen   int64
	Unread int64 `ringstone:"unread,type=counter"`
}

// store is safe for concurrent use.
type store struct {
	db       *engine.DB
	messages *engine.Table[Message]
	members  *engine.Table[Member]
}

func newStore(db *engine.DB) (*store, error) {
	messages, err := engine.OpenTable[Message](db, "messages", nil)
	if err != nil {
		return nil, err
	}
	members, err := engine.OpenTable[Member](db, "members", nil)
	return &store{db: db, messages: messages, members: members}, err
}

// join adds a member, for whom the messages so far count as read. A second join changes nothing.
func (s *store) join(ctx context.Context, room, user string) error {
	return s.db.Transact(ctx, func(ctx context.Context) error {
		statics, err := s.messages.Partition(room).Statics(ctx)
		if err != nil && !errors.Is(err, engine.ErrNotFound) {
			return err
		}
		_, err = s.members.PutIfAbsent(ctx, Member{Room: room, User: user, Seen: statics.Latest})
		return err
	})
}

// send numbers a message, stores it and counts it as unread, all or none.
func (s *store) send(ctx context.Context, room, from, text string) error {
	return s.db.Transact(ctx, func(ctx context.Context) error {
		seq, err := s.messages.Row(room, 0).Add(ctx, "latest", 1) // any row names a static counter
		if err != nil {
			return err
		}
		if err := s.messages.Put(ctx, Message{Room: room, Seq: seq, From: from, Text: text}); err != nil {
			return err
		}
		return s.members.Partition(room).Each(ctx, func(m Member) (err error) {
			if m.User != from {
				_, err = s.members.Row(room, m.User).Add(ctx, "unread", 1)
			}
			return err
		})
	})
}

// read returns up to n messages that a member has not seen, and marks them as read.
func (s *store) read(ctx context.Context, room, user string, n int) (fresh []Message, err error) {
	err = s.db.Transact(ctx, func(ctx context.Context) error {
		return s.members.Row(room, user).Modify(ctx, func(m *Member) (err error) {
			// This may run again, so it assigns to fresh and does not append.
			fresh, err = s.messages.Partition(room).GT(m.Seen).Limit(n).All(ctx)
			for _, message := range fresh {
				m.Seen = message.Seq
				if message.From != user {
					m.Unread--
				}
			}
			return err
		})
	})
	if err != nil {
		return nil, err
	}
	return fresh, nil
}

// before returns the n messages that precede seq, oldest first.
func (s *store) before(ctx context.Context, room string, seq int64, n int) ([]Message, error) {
	page, err := s.messages.Partition(room).LT(seq).Reverse().Limit(n).All(ctx)
	slices.Reverse(page)
	return page, err
}

// after returns the n messages that follow seq, oldest first.
func (s *store) after(ctx context.Context, room string, seq int64, n int) ([]Message, error) {
	return s.messages.Partition(room).GT(seq).Limit(n).All(ctx)
}
