package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

const asMain = "RAFT_EXAMPLE_AS_MAIN"

// TestMain lets the test's binary stand in for the command.
func TestMain(m *testing.M) {
	if os.Getenv(asMain) != "" {
		main()
		return
	}
	os.Setenv(asMain, "1")
	os.Exit(m.Run())
}

// trial is a cluster under test. It waits for states and never for a time, so a slow
// machine only makes it slower.
type trial struct {
	*testing.T
	cluster
	ctx       context.Context
	processes [nodes + 1]*exec.Cmd
}

func newTrial(t *testing.T) *trial {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	t.Cleanup(cancel)
	// These ports are below those that systems hand out, so a dead node's stay free.
	for i := range 100 {
		c := cluster{t.TempDir(), 10000 + (os.Getpid()+i)%1000*20}
		if c.checkPorts(1, nodes) == nil {
			return &trial{T: t, cluster: c, ctx: ctx}
		}
	}
	t.Fatal("found no free ports")
	return nil
}

func (t *trial) startNode(id int, skew string) {
	cmd, err := t.start(t.ctx, id, t.Output(), "-skew", skew)
	must(t.T, err)
	t.processes[id] = cmd
	t.Cleanup(func() { kill(cmd) })
}

func kill(cmd *exec.Cmd) {
	_ = cmd.Process.Kill() // it may have ended
	_ = cmd.Wait()
}

func (t *trial) await(what string, done func() bool) {
	t.Helper()
	for !done() {
		time.Sleep(10 * time.Millisecond)
		if t.ctx.Err() != nil {
			t.Fatal("still waiting until", what)
		}
	}
	t.Log(what)
}

func (t *trial) get(id int, path string, v any) bool {
	reply, err := call(t.ctx, http.MethodGet, "http://"+t.httpAddr(id)+path, "")
	return err == nil && json.Unmarshal(reply, v) == nil
}

// status is zero for a node that does not answer.
func (t *trial) status(id int) (s status) {
	t.get(id, "/status", &s)
	return s
}

// send tries the nodes in turn until one acknowledges a request.
func (t *trial) send(method, path, body string) bool {
	for try := 0; t.ctx.Err() == nil; try++ {
		if _, err := call(t.ctx, method, "http://"+t.httpAddr(1+try%nodes)+path, body); err == nil {
			return true
		}
		time.Sleep(10 * time.Millisecond)
	}
	return false
}

func (t *trial) leader() (id int) {
	t.await("there is a leader", func() bool {
		id = id%nodes + 1
		return t.status(id).Leader == id
	})
	return id
}

// writer keeps one channel, and knows from the acknowledgements what it must hold.
type writer struct {
	channel string
	want    map[int64]string
	rounds  atomic.Int64
}

// run adds a message in each round, overwrites message 0, and deletes some.
func (w *writer) run(t *trial, stop *atomic.Bool) {
	path := func(id int64) string { return fmt.Sprintf("/messages/%s/%d", w.channel, id) }
	put := func(id int64, query, text string) {
		if t.send(http.MethodPut, path(id)+query, text) {
			w.want[id] = text
		}
	}
	for id := int64(1); !stop.Load() && t.ctx.Err() == nil; id++ {
		put(id, []string{"", "?ttl=100h"}[id%2], fmt.Sprint("message ", id))
		// The text falls, so that a tie of timestamps would not hide a lost write.
		put(0, "", fmt.Sprint(1<<30-id))
		if id%3 == 0 && t.send(http.MethodDelete, path(id/3), "") {
			delete(w.want, id/3)
		}
		w.rounds.Add(1)
	}
}

func TestClusterKeepsEveryAcknowledgedWrite(test *testing.T) {
	t := newTrial(test)
	must(test, t.prepare())
	for id := 1; id <= nodes; id++ {
		t.startNode(id, fmt.Sprint(2*id, "h"))
	}
	var stop atomic.Bool
	var writing sync.WaitGroup
	writers := make([]*writer, 4)
	for i := range writers {
		writers[i] = &writer{channel: fmt.Sprint("channel-", i), want: map[int64]string{}}
		writing.Go(func() { writers[i].run(t, &stop) })
	}
	defer stop.Store(true)
	writeOn := func() {
		for _, w := range writers {
			goal := w.rounds.Load() + 5
			t.await(w.channel+" has more writes", func() bool { return w.rounds.Load() >= goal })
		}
	}

	writeOn()
	wiped := t.leader()
	kill(t.processes[wiped])
	must(test, os.RemoveAll(t.folder(wiped)))
	writeOn()
	t.await("the others' logs no longer begin at the start", func() bool {
		return t.status(wiped%nodes+1).First > 1 && t.status((wiped+1)%nodes+1).First > 1
	})
	t.startNode(wiped, "-6h")
	t.await("the wiped node has restored a snapshot", func() bool { return t.status(wiped).Restores > 0 })

	// Next the node with the slowest clock leads. Then it too is killed, and keeps its files.
	t.await("the wiped node leads", func() bool {
		return t.send(http.MethodPut, fmt.Sprint("/leader/", wiped), "") && t.status(wiped).Leader == wiped
	})
	writeOn()
	kill(t.processes[wiped])
	writeOn()
	t.startNode(wiped, "-6h")
	t.await("the killed node leads", func() bool {
		return t.send(http.MethodPut, fmt.Sprint("/leader/", wiped), "") && t.status(wiped).Leader == wiped
	})
	writeOn()
	stop.Store(true)
	writing.Wait()
	t.checkCopies(writers)
}

// checkCopies compares each node's rows with the others', and with what was acknowledged.
func (t *trial) checkCopies(writers []*writer) {
	// An entry that follows all the others tells when a node has applied them.
	t.send(http.MethodPut, "/messages/end/0", "end")
	var copies [nodes][]storedMessage
	for i := range copies {
		t.await(fmt.Sprint("node ", i+1, " has the last write"), func() bool {
			var end []storedMessage
			return t.get(i+1, "/messages/end", &end) && len(end) == 1 && t.get(i+1, "/messages", &copies[i])
		})
		// It may have been sent twice, and the second be still on its way.
		copies[i] = slices.DeleteFunc(copies[i], func(m storedMessage) bool { return m.Channel == "end" })
	}
	got := map[string]map[int64]string{}
	for _, m := range copies[0] {
		if got[m.Channel] == nil {
			got[m.Channel] = map[int64]string{}
		}
		got[m.Channel][m.ID] = m.Text
		if m.Written.IsZero() || m.Expires.IsZero() != (m.ID%2 == 0) {
			t.Fatalf("%+v has the wrong times", m)
		}
	}
	for _, w := range writers {
		if !maps.Equal(got[w.channel], w.want) {
			t.Errorf("%s holds\n%v\nand was acknowledged\n%v", w.channel, got[w.channel], w.want)
		}
	}
	for i, rows := range copies {
		if !reflect.DeepEqual(rows, copies[0]) {
			t.Errorf("node %d holds\n%v\nand node 1\n%v", i+1, rows, copies[0])
		}
	}
	t.Logf("all nodes hold the same %d rows", len(copies[0]))
}

func TestOneCommandRunsTheClusterAndResumesIt(test *testing.T) {
	t := newTrial(test)
	during := func(use func()) {
		ctx, stop := context.WithCancel(t.ctx)
		ended := make(chan error)
		go func() { ended <- t.run(ctx, t.Output()) }()
		defer func() { stop(); must(test, <-ended) }()
		use()
	}
	during(func() {
		t.send(http.MethodPut, "/messages/general/1", "hello")
		for _, path := range []string{"/messages/general/x", "/messages/general/1?ttl=1ms", "/messages/%ff/1", "/leader/4"} {
			t.await(path+" is refused", func() bool {
				_, err := call(t.ctx, http.MethodPut, "http://"+t.httpAddr(1)+path, "")
				if err == nil {
					t.Fatal(path, "is accepted")
				}
				return strings.HasPrefix(err.Error(), "400 ")
			})
		}
		if err := t.run(t.ctx, io.Discard); err == nil || !strings.Contains(err.Error(), "-port") {
			t.Errorf("a second cluster on the same ports: got %v", err)
		}
		twin := cluster{t.TempDir(), t.port}
		if err := runNode(t.ctx, twin, 1, time.Now); err == nil || !strings.Contains(err.Error(), "-port") {
			t.Errorf("a second node 1, with an empty folder: got %v", err)
		}
	})
	during(func() {
		for id := 1; id <= nodes; id++ {
			t.await(fmt.Sprint("node ", id, " has the message"), func() bool {
				var rows []storedMessage
				return t.get(id, "/messages/general", &rows) && len(rows) == 1 && rows[0].Text == "hello"
			})
		}
	})
}
