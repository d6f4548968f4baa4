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
	earlier, last batchKeyword
}

// batchKeyword classifies a word by its part in the syntax of a batch.
type batchKeyword uint8

const (
	otherWord batchKeyword = iota
	beginWord
	batchKindWord // between BEGIN and BATCH
	batchWord
	applyWord
	verbWord // after which "batch" is meant as a name
)

var batchKeywords = map[string]batchKeyword{
	"begin": beginWord, "unlogged": batchKindWord, "logged": batchKindWord, "counter": batchKindWord, "batch": batchWord, "apply": applyWord,
	"select": verbWord, "update": verbWord, "delete": verbWord,
}

// feed takes a byte that is in no quotation or comment.
func (f *batchFinder) feed(b byte) {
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
		f.earlier = otherWord
		f.last = otherWord
	}
}

func (f *batchFinder) endWord() {
	word := otherWord
	if f.size >= len("begin") && f.size <= len(f.word) {
		word = batchKeywords[string(f.word[:f.size])]
	}
	f.words++
	isThird := f.words == 3
	// BEGIN BATCH or BEGIN UNLOGGED BATCH, anywhere. At the start, BEGIN may be misspelt.
	afterBeginAndKind := f.last == batchKindWord && (f.earlier == beginWord || isThird)
	opensBatch := word == batchWord && (f.last == beginWord || afterBeginAndKind)
	// A statement of three words or more that begins "BEGIN x" or "x BATCH".
	batchIsSecond := f.earlier == otherWord && f.last == batchWord
	misspeltBatch := isThird && (f.earlier == beginWord || batchIsSecond)
	switch {
	case word == batchWord && f.last == applyWord:
		f.inBatch = false
	case opensBatch, misspeltBatch:
		f.inBatch = true
	}
	f.earlier = f.last
	f.last = word
	f.size = 0
}
