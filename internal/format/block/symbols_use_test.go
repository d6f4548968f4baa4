package block

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/ringstone/ringstone/internal/base/simd"
)

func codesOf(c *FSSTEncoder, text []byte) []byte {
	c.split(listOf([][]byte{text}), codedList{})
	return c.append(nil, 0)
}

func TestPrunedTableDecodesItsTextAndHoldsNoOther(t *testing.T) {
	encoder := trainedEncoder()
	// Each text is encoded twice, since an encoder must also record the symbols of cached words.
	for _, text := range slices.Repeat(sentences(2, 50), 2) {
		written := encoder.Track()
		codes := codesOf(encoder, text)
		read := NewSymbolUse(encoder.Symbols())
		read.note(codes)
		pruned := written.Pruned()
		if !bytes.Equal(read.Pruned(), pruned) {
			t.Fatalf("%q: its encoder and its codes name different symbols", text)
		}
		if got, ok := decode(pruned, codes); !ok || !bytes.Equal(got, text) {
			t.Fatalf("got %q, want %q", got, text)
		}
		for entry := range slices.Chunk(pruned[singleBytes*entrySize:], entrySize) {
			if symbol := entry[:entry[maxSymbolLen]]; !bytes.Contains(text, symbol) {
				t.Fatalf("%q is kept, and is not in %q", symbol, text)
			}
		}
	}
}

// A table comes from a parcel, so any of its entries may be malformed.
func FuzzReusedTable(f *testing.F) {
	f.Add(uint16(0), []byte{}, []byte("the whole of the table is sound"))
	f.Add(uint16('a'*entrySize), []byte("b"), []byte("a byte stands for another"))
	f.Add(uint16(singleBytes*entrySize), []byte("of\x00x\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x02"), []byte("padding of a symbol"))
	f.Add(uint16(singleBytes*entrySize), []byte("leng\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x14"), []byte("length too great"))
	valid := trainedEncoder().Symbols()
	f.Fuzz(func(t *testing.T, at uint16, damage, text []byte) {
		table := slices.Clone(valid)
		copy(table[int(at)%len(table):], damage)
		use := NewSymbolUse(table)
		encoder := new(FSSTEncoders).forTable(0, use)
		if encoder == nil {
			if bytes.Equal(table[:singleBytes*entrySize], valid[:singleBytes*entrySize]) {
				t.Fatal("a table that has every byte is refused")
			}
			return
		}
		text = slices.Concat(text, sentences(2, 1)[0])
		codes := codesOf(encoder, text)
		if got, ok := decode(use.Pruned(), codes); !ok || !bytes.Equal(got, text) {
			t.Fatalf("got %q, want %q", got, text)
		}
	})
}

// Files share a table in memory only if pruning leaves their copies equal.
func TestPruningLeavesATableWholeForTheTextItWasTrainedOn(t *testing.T) {
	// Long words that recur start out as several symbols, which are useless once each word has its own.
	const seed = 1
	t.Log("seed", seed)
	random := rand.New(rand.NewPCG(seed, 0))
	var sample [][]byte
	for range 500 {
		word := make([]byte, 10)
		for i := range word {
			word[i] = 'a' + byte(random.IntN(26))
		}
		sample = append(sample, word, word)
	}
	random.Shuffle(len(sample), func(i, j int) { sample[i], sample[j] = sample[j], sample[i] })
	encoder := new(FSSTEncoder)
	encoder.train(listOf(sample))
	use := encoder.Track()
	if use.complete() {
		t.Fatal("every symbol is in use before any text is coded")
	}
	for _, text := range sample {
		codesOf(encoder, text)
	}
	if !use.complete() || !bytes.Equal(use.Pruned(), encoder.Symbols()) {
		t.Error("the table has symbols that its own sample does not use")
	}
}

func decode(table Symbols, codes []byte) ([]byte, bool) {
	return simd.Expand(nil, table, codes, []uint64{0, uint64(len(codes))})
}
