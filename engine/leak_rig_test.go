package engine_test

// The leak tests check that deleted data is erased. Each writes a secret word, removes its rows,
// and then searches every file or parcel for it: raw, decompressed, decoded and in the FSST
// symbol tables. This file is their fixture, and leak_search_test.go does the searching.

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/db/store"
	"github.com/ringstone/ringstone/keycodec"
)

// secretWord is what must not leak. It is short enough to be a symbol, and no other text
// has capitals.
const secretWord = "QUAGMIRE"

// letter is a row with text in each place that a file can have it.
type letter struct {
	Tenant  string `ringstone:"tenant,routing"`
	Box     string `ringstone:"box,partition"`
	Subject string `ringstone:"subject,clustering"`
	Body    string `ringstone:"body"`
	Margin  string `ringstone:"margin"`
}

type letters = *engine.Table[letter]

// leakRig is a database in a real folder, with small files, a clock that stands still and no
// background work.
type leakRig struct {
	*testing.T
	dir    string
	db     *engine.DB
	random *rand.Rand
	passed atomic.Int64
}

func newLeakRig(t *testing.T, dir string, compression engine.Compression, seed uint64, settings ...setting) *leakRig {
	t.Helper()
	t.Log("seed", seed)
	v := &leakRig{T: t, dir: dir, random: rand.New(rand.NewPCG(seed, 0))}
	start := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	options := &engine.Options{Memory: 64 << 20, Compression: compression, Durability: engine.Written}
	options.Clock = func() time.Time { return start.Add(time.Duration(v.passed.Load())) }
	v.db = try(engine.OpenWith(dir, options, func(c *store.Config) {
		c.Manual = true
		c.Files.BlockSize = 1 << 10
		c.Files.FileSize = 160 << 10
		c.Policy.FileSize = c.Files.FileSize
		for _, s := range settings {
			s(c)
		}
	})).in(t)
	t.Cleanup(func() { succeeds(t, v.db.Close()) })
	return v
}

func (v *leakRig) ok(err error) {
	v.Helper()
	succeeds(v, err)
}

func (v *leakRig) pass(d time.Duration) { v.passed.Add(int64(d)) }

func (v *leakRig) table(name string) letters {
	v.Helper()
	return try(engine.OpenTable[letter](v.db, name, nil)).in(v)
}

// text returns common words, and then the given one if it is not empty.
func (v *leakRig) text(words int, last string) string {
	common := strings.Fields("the ring stone holds every row once under winter bridges carry letters north")
	var b strings.Builder
	for range words {
		b.WriteString(common[v.random.IntN(len(common))] + " ")
	}
	if last != "" {
		b.WriteString(last + " ")
	}
	return b.String()
}

func (v *leakRig) put(table letters, rows []letter, opts ...engine.WriteOption) {
	v.Helper()
	batch := v.db.NewBatch()
	for _, l := range rows {
		v.ok(table.In(batch).Put(v.Context(), l, opts...))
	}
	v.ok(batch.Commit(v.Context()))
}

// draft returns n letters of a tenant. Their bodies end with the given word.
func (v *leakRig) draft(tenant string, n int, word string) (rows []letter) {
	for i := range n {
		rows = append(rows, letter{
			Tenant:  tenant,
			Box:     fmt.Sprint("box ", i%3),
			Subject: fmt.Sprintf("%05d %s", i, v.text(6, "")),
			Body:    v.text(25, word),
		})
	}
	return rows
}

// crowd returns the letters of tenants who have no secret.
func (v *leakRig) crowd(tenants, each int) (rows []letter) {
	for i := range tenants {
		rows = append(rows, v.draft(fmt.Sprint("tenant ", i), each, "")...)
	}
	return rows
}

// withSecretKeys puts the secret in the keys of letters too, and makes a few bodies so
// large that they lie outside their blocks.
func (v *leakRig) withSecretKeys(rows []letter) []letter {
	for i := range rows {
		rows[i].Box += " of " + secretWord
		rows[i].Subject += secretWord
		if i%100 == 0 {
			rows[i].Body = v.text(1000, secretWord)
		}
	}
	return rows
}

// firstTenant returns a name whose token is in the first hundredth of the ring. Its rows begin
// a file, and so are what a symbol table is trained on.
func (v *leakRig) firstTenant() (string, keycodec.Token) {
	for i := 0; ; i++ {
		name := fmt.Sprint("first ", i)
		token := try(keycodec.TokenOf(keycodec.FromBytes(keycodec.KindText, []byte(name)))).in(v)
		if token < -keycodec.MaxToken/50*49 {
			return name, token
		}
	}
}

func (v *leakRig) export(what engine.Range) []byte {
	v.Helper()
	snapshot := try(v.db.Snapshot()).in(v)
	defer snapshot.Close()
	var stream bytes.Buffer
	try(snapshot.ExportRange(v.Context(), &stream, what)).in(v)
	return stream.Bytes()
}

func (v *leakRig) take(stream []byte) {
	v.Helper()
	try(v.db.ImportRange(v.Context(), bytes.NewReader(stream))).in(v)
}

// eachCompression runs a test under each Compression, or under -short the default.
func eachCompression(t *testing.T, test func(*leakRig)) {
	names := []string{engine.S2: "s2", engine.Zstd: "zstd", engine.Uncompressed: "uncompressed"}
	for compression, name := range names[:sized(len(names), 1)] {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(newLeakRig(t, t.TempDir(), engine.Compression(compression), uint64(compression)))
		})
	}
}
