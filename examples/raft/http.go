package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/hashicorp/raft"

	"github.com/ringstone/ringstone/engine"
)

const maxText = 1 << 20

var errBadRequest = errors.New("bad request")

func (n *node) routes() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /status", answer(n.status))
	mux.Handle("GET /messages", answer(func(r *http.Request) ([]storedMessage, error) {
		return n.state.read(r.Context(), n.state.messages.Scan())
	}))
	mux.Handle("GET /messages/{channel}", answer(func(r *http.Request) ([]storedMessage, error) {
		return n.state.read(r.Context(), n.state.messages.Partition(r.PathValue("channel")).Query)
	}))
	mux.Handle("PUT /messages/{channel}/{number}", n.onLeader(n.putMessage))
	mux.Handle("DELETE /messages/{channel}/{number}", n.onLeader(func(r *http.Request, id int64) error {
		return n.write(func(t *engine.Table[Message]) error { return t.Row(r.PathValue("channel"), id).Delete(r.Context()) })
	}))
	mux.Handle("PUT /members/{number}", n.onMember(func(id raft.ServerID, addr raft.ServerAddress) error {
		return n.raft.AddVoter(id, addr, 0, 0).Error()
	}))
	mux.Handle("DELETE /members/{number}", n.onMember(func(id raft.ServerID, _ raft.ServerAddress) error {
		return n.raft.RemoveServer(id, 0, 0).Error()
	}))
	mux.Handle("PUT /leader/{number}", n.onMember(func(id raft.ServerID, addr raft.ServerAddress) error {
		if id == serverID(n.id) {
			return nil
		}
		return n.raft.LeadershipTransferToServer(id, addr).Error()
	}))
	return mux
}

func (n *node) putMessage(r *http.Request, id int64) error {
	text, err := io.ReadAll(http.MaxBytesReader(nil, r.Body, maxText))
	var ttl time.Duration
	if given := r.URL.Query().Get("ttl"); given != "" && err == nil {
		ttl, err = time.ParseDuration(given)
	}
	if err != nil {
		return fmt.Errorf("%w: %w", errBadRequest, err)
	}
	return n.write(func(t *engine.Table[Message]) error {
		return t.Put(r.Context(), Message{Channel: r.PathValue("channel"), ID: id, Text: string(text)}, engine.TTL(ttl))
	})
}

// status is what a node says of itself.
type status struct {
	Leader int // zero if it knows of none
	// Applied is the last entry in its database, and First the oldest left in its log.
	Applied, First uint64
	Restores       int64
}

func (n *node) status(*http.Request) (status, error) {
	first, err := n.log.FirstIndex()
	return status{Leader: n.leader(), Applied: n.state.applied.Load(), First: first, Restores: n.state.restores.Load()}, err
}

func (n *node) leader() int {
	_, id := n.raft.LeaderWithID()
	leader, _ := strconv.Atoi(string(id))
	return leader
}

// answer sends what get returns as JSON.
func answer[T any](get func(*http.Request) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		v, err := get(r)
		if err != nil {
			sendError(w, err)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(v) // the client has gone
	}
}

// onLeader calls do with the number in the path, or sends the client to the leader.
func (n *node) onLeader(do func(*http.Request, int64) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		number, err := strconv.ParseInt(r.PathValue("number"), 10, 64)
		switch leader := n.leader(); {
		case err != nil:
			sendError(w, fmt.Errorf("%w: %w", errBadRequest, err))
		case leader == 0:
			sendError(w, errors.New("there is no leader yet"))
		case leader != n.id:
			http.Redirect(w, r, "http://"+n.httpAddr(leader)+r.URL.RequestURI(), http.StatusTemporaryRedirect)
		default:
			if err := do(r, number); err != nil {
				sendError(w, err)
			}
		}
	}
}

// onMember is onLeader for a number that names a node.
func (n *node) onMember(do func(raft.ServerID, raft.ServerAddress) error) http.HandlerFunc {
	return n.onLeader(func(_ *http.Request, id int64) error {
		if id < 1 || id > nodes {
			return fmt.Errorf("%w: the nodes are 1 to %d", errBadRequest, nodes)
		}
		return do(serverID(int(id)), raft.ServerAddress(n.raftAddr(int(id))))
	})
}

// sendError answers 400 if the request is at fault, and 503 if it is worth sending again.
func sendError(w http.ResponseWriter, err error) {
	code := http.StatusServiceUnavailable
	for _, kind := range []error{errBadRequest, engine.ErrBadKey, engine.ErrBadValue, engine.ErrLimit, engine.ErrInvalid} {
		if errors.Is(err, kind) {
			code = http.StatusBadRequest
		}
	}
	http.Error(w, err.Error(), code)
}

// call makes a request of a node, and returns the answer's body.
func call(ctx context.Context, method, url, body string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s", response.Status, reply)
	}
	return reply, err
}
