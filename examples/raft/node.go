package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"

	"github.com/ringstone/ringstone/engine"
)

// node is one member of the cluster.
type node struct {
	cluster
	id    int
	log   *raftboltdb.BoltStore
	raft  *raft.Raft
	state *state
	// caughtUp is the last term in which it led, and had applied all of the terms before.
	caughtUp atomic.Uint64
}

// write replicates the writes that fill makes. After an error they may still take effect.
func (n *node) write(fill func(*engine.Table[Message]) error) error {
	// A seal's timestamp exceeds all that its database has applied. So a new leader first
	// applies what the old ones committed, and its writes then win though its clock is slow.
	term := n.raft.CurrentTerm()
	if n.caughtUp.Load() != term {
		if err := n.raft.Barrier(0).Error(); err != nil {
			return err
		}
		n.caughtUp.Store(term)
	}
	b := n.state.db.NewBatch()
	if err := fill(n.state.messages.In(b)); err != nil {
		return err
	}
	sealed, err := b.Seal()
	if err != nil {
		return err
	}
	applied := n.raft.Apply(entry(term, sealed), 0)
	if err := applied.Error(); err != nil {
		return err
	}
	err, _ = applied.Response().(error)
	return err
}

func serverID(node int) raft.ServerID { return raft.ServerID(strconv.Itoa(node)) }

func config(id int) *raft.Config {
	c := raft.DefaultConfig()
	c.LocalID = serverID(id)
	c.LogLevel = "error"
	c.LeaderLeaseTimeout = c.HeartbeatTimeout
	// These are small, so that a short run has snapshots.
	c.SnapshotInterval = time.Second
	c.SnapshotThreshold = 64
	c.TrailingLogs = 32
	return c
}

func openStores(folder string) (*raftboltdb.BoltStore, raft.SnapshotStore, error) {
	snapshots, err := raft.NewFileSnapshotStore(folder, 2, os.Stderr)
	if err != nil {
		return nil, nil, err
	}
	entries, err := raftboltdb.NewBoltStore(filepath.Join(folder, "raft.db"))
	return entries, snapshots, err
}

// bootstrap gives a node of a new cluster its first entry, which lists the members.
func bootstrap(c cluster, id int) error {
	entries, snapshots, err := openStores(c.folder(id))
	if err != nil {
		return err
	}
	var members raft.Configuration
	for id := 1; id <= nodes; id++ {
		members.Servers = append(members.Servers, raft.Server{ID: serverID(id), Address: raft.ServerAddress(c.raftAddr(id))})
	}
	return errors.Join(raft.BootstrapCluster(config(id), entries, entries, snapshots, nil, members), entries.Close())
}

// runNode runs a node until ctx ends.
func runNode(ctx context.Context, c cluster, id int, clock func() time.Time) (err error) {
	// If this node is already running from another folder, going on would remove that one from the cluster.
	if err := c.checkPorts(id, id); err != nil {
		return err
	}
	n := &node{cluster: c, id: id}
	if n.state, err = openState(filepath.Join(c.folder(id), "db"), clock); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, n.state.db.Close()) }()
	var snapshots raft.SnapshotStore
	if n.log, snapshots, err = openStores(c.folder(id)); err != nil {
		return err
	}
	defer n.log.Close()
	if err := n.startRaft(ctx, snapshots); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, n.raft.Shutdown().Error()) }()

	listener, err := net.Listen("tcp", c.httpAddr(id))
	if err != nil {
		return err
	}
	server := &http.Server{Handler: n.routes(), ReadHeaderTimeout: time.Minute}
	context.AfterFunc(ctx, func() { server.Close() })
	go n.askLeader(ctx, http.MethodPut) // this changes nothing for a member
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func (n *node) startRaft(ctx context.Context, snapshots raft.SnapshotStore) error {
	hasState, err := raft.HasExistingState(n.log, n.log, snapshots)
	if err != nil {
		return err
	}
	// A wiped node has forgotten what it voted for and what it acknowledged, so it must not
	// answer as the member that it was.
	if !hasState {
		log.Print("has no state, and asks the leader to take it as a new member")
		n.askLeader(ctx, http.MethodDelete)
		if ctx.Err() != nil {
			return ctx.Err()
		}
	}
	conf := config(n.id)
	if conf.NoSnapshotRestoreOnStart, err = n.state.covers(snapshots); err != nil {
		return err
	}
	transport, err := raft.NewTCPTransport(n.raftAddr(n.id), nil, 3, 10*time.Second, os.Stderr)
	if err != nil {
		return err
	}
	n.raft, err = raft.NewRaft(conf, n.state, n.log, n.log, snapshots, transport)
	return err
}

// askLeader has this node put among the members or deleted from them, however many tries
// that takes, unless ctx ends.
func (n *node) askLeader(ctx context.Context, method string) {
	for try := 0; ctx.Err() == nil; try++ {
		url := fmt.Sprintf("http://%s/members/%d", n.httpAddr(1+try%nodes), n.id)
		if _, err := call(ctx, method, url, ""); err == nil {
			return
		}
		time.Sleep(100 * time.Millisecond)
	}
}
