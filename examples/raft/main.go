// Raft keeps a table of messages on three nodes, with hashicorp/raft for the log and
// Ringstone for the state machine.
//
//	cd examples/raft
//	go run . [-dir DIR] [-port 7400]
//
// That starts three processes, which listen on loopback only, until it is interrupted.
// Node N serves HTTP on port+N, and raft on port+10+N. With no DIR it uses a temporary
// folder, and removes it. Any node redirects a write to the leader:
//
//	curl -L -X PUT -d hello 'http://127.0.0.1:7401/messages/general/1?ttl=1h'
//	curl -L -X DELETE http://127.0.0.1:7401/messages/general/1
//	curl http://127.0.0.1:7402/messages/general    # that node's copy, which may lag
//	curl http://127.0.0.1:7403/status
//	curl -L -X PUT http://127.0.0.1:7401/leader/2  # hands the lead to node 2
//
// Kill a node, remove its folder if you like, and start it again:
//
//	go run . -dir DIR -node N
//
// Start reading at node.write, then state.go.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"
	"time"
)

const nodes = 3

// cluster says where the nodes, which are numbered from 1, keep their files and listen.
type cluster struct {
	dir  string
	port int
}

func (c cluster) folder(node int) string   { return filepath.Join(c.dir, fmt.Sprint("node", node)) }
func (c cluster) httpAddr(node int) string { return fmt.Sprint("127.0.0.1:", c.port+node) }
func (c cluster) raftAddr(node int) string { return fmt.Sprint("127.0.0.1:", c.port+10+node) }

func main() {
	log.SetFlags(0)
	log.SetPrefix("raft: ")
	var c cluster
	flag.StringVar(&c.dir, "dir", "", "keep the nodes' files in this `folder`")
	flag.IntVar(&c.port, "port", 7400, "listen on ports up to 13 above this `one`")
	id := flag.Int("node", 0, "run only node `N`, from 1 to 3; needs -dir")
	skew := flag.Duration("skew", 0, "with -node, set its database's clock wrong by this `much`")
	child := flag.Bool("child", false, "with -node, stop when standard input ends")
	flag.Parse()
	nodeLacksDir := *id > 0 && c.dir == ""
	if flag.NArg() > 0 || *id < 0 || *id > nodes || nodeLacksDir {
		flag.Usage()
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	if *child {
		go func() {
			_, _ = io.Copy(io.Discard, os.Stdin)
			stop()
		}()
	}
	var err error
	if *id == 0 {
		err = c.run(ctx, os.Stderr)
	} else {
		log.SetPrefix(fmt.Sprintf("node %d: ", *id))
		err = runNode(ctx, c, *id, func() time.Time { return time.Now().Add(*skew) })
	}
	if err != nil {
		log.Fatal(err)
	}
}

// run starts every node, and stops them when ctx ends.
func (c cluster) run(ctx context.Context, out io.Writer) (err error) {
	if c.dir == "" {
		if c.dir, err = os.MkdirTemp("", "raft"); err != nil {
			return err
		}
		defer os.RemoveAll(c.dir)
	}
	if err := c.checkPorts(1, nodes); err != nil {
		return err
	}
	if err := c.prepare(); err != nil {
		return err
	}
	var running sync.WaitGroup
	defer running.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	for id := 1; id <= nodes; id++ {
		cmd, err := c.start(ctx, id, out)
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "node %d is process %d, at http://%s, in %s\n", id, cmd.Process.Pid, c.httpAddr(id), c.folder(id))
		running.Go(func() {
			err := cmd.Wait()
			if ctx.Err() == nil {
				fmt.Fprintf(out, "node %d has ended (%v); to start it: go run . -dir %q -port %d -node %d\n", id, err, c.dir, c.port, id)
			}
		})
	}
	<-ctx.Done()
	return nil
}

// checkPorts fails unless the ports of some nodes are free.
func (c cluster) checkPorts(first, last int) error {
	for id := first; id <= last; id++ {
		for _, addr := range []string{c.httpAddr(id), c.raftAddr(id)} {
			l, err := net.Listen("tcp", addr)
			if err != nil {
				return fmt.Errorf("%w; try another -port", err)
			}
			l.Close()
		}
	}
	return nil
}

// prepare founds the cluster, unless some node has a folder.
func (c cluster) prepare() (err error) {
	for id := 1; id <= nodes; id++ {
		if _, err := os.Stat(c.folder(id)); !errors.Is(err, os.ErrNotExist) {
			return err
		}
	}
	for id := 1; id <= nodes && err == nil; id++ {
		err = bootstrap(c, id)
	}
	return err
}

// start runs a node as a process that stops when ctx or this process ends.
func (c cluster) start(ctx context.Context, id int, out io.Writer, flags ...string) (*exec.Cmd, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, self, append(flags, "-child", "-dir", c.dir, "-port", strconv.Itoa(c.port), "-node", strconv.Itoa(id))...)
	tether, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	cmd.Stderr = out
	cmd.Cancel = tether.Close
	cmd.WaitDelay = 10 * time.Second
	return cmd, cmd.Start()
}
