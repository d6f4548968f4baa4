package syntax

// batchFinder follows the words of a statement to tell whether it is within a batch, where a
// semicolon ends nothing. No part of a batch may run alone, so it also finds one that follows
// a missing semicolon, or has one of its first two words misspelt. SQL's "BEGIN TRANSACTION;"
// is none.
type batchFinder struct {
	inBatch bool

	word  [len("unlogged")]byte // the start of the word being read, in lower case
	size  int                   // of that word, or one more than word holds
	words int
	// These are the two words before it, since the last comma.
	earlier, last landmark
}

// landmark is what a word says of batches.
type landmark uint8

const (
	otherWord landmark = iota
	beginWord
	sortWord // between BEGIN and BATCH
	batchWord
	applyWord
	verbWord // after which "batch" is meant as a name
)

var landmarks = map[string]landmark{
	"begin": beginWord, "unlogged": sortWord, "logged": sortWord, "counter": sortWord, "batch": batchWord, "apply": applyWord,
	"select": verbWord, "update": verbWord, "delete": verbWord,
}

// see takes a byte that is in no quotation or comment.
func (f *batchFinder) see(b byte) {
	if isWordByte(b) {
		if f.size < len(f.word) {
			f.word[f.size] = b | 0x20
		}
		f.size = min(f.size, len(f.word)) + 1
		return
	}
	if f.size > 0 {
		f.endWord()
	}
	if b == ',' {
		f.earlier, f.last = otherWord, otherWord
	}
}

func (f *batchFinder) endWord() {
	word := otherWord
	if f.size >= len("begin") && f.size <= len(f.word) {
		word = landmarks[string(f.word[:f.size])]
	}
	f.words++
	switch {
	case word == batchWord && f.last == applyWord:
		f.inBatch = false
	case word == batchWord && (f.last == beginWord || f.last == sortWord && (f.earlier == beginWord || f.words == 3)),
		f.words == 3 && (f.earlier == beginWord || f.earlier == otherWord && f.last == batchWord):
		f.inBatch = true
	}
	f.earlier = f.last
	f.last = word
	f.size = 0
}
