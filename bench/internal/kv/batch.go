package kv

import "iter"

// A Kind is what an operation does.
type Kind uint32

const (
	Set          Kind = iota
	Delete            // one key
	DeletePrefix      // every key that begins with the operation's key
)

// An Op locates one operation in [Batch.Data]: its key begins where the last value ended.
type Op struct {
	Kind             Kind
	KeyEnd, ValueEnd uint32
}

// A Batch is one commit. It is flat and free of pointers, so that it reaches C in one call.
type Batch struct {
	Ops  []Op
	Data []byte
}

// A Pair is the key and value of an operation.
type Pair struct{ Key, Value []byte }

// All yields the operations in order. Their bytes are valid until the batch is reused.
func (b *Batch) All() iter.Seq2[Kind, Pair] {
	return func(yield func(Kind, Pair) bool) {
		var start uint32
		for _, op := range b.Ops {
			if !yield(op.Kind, Pair{Key: b.Data[start:op.KeyEnd:op.KeyEnd], Value: b.Data[op.KeyEnd:op.ValueEnd:op.ValueEnd]}) {
				return
			}
			start = op.ValueEnd
		}
	}
}

func (b *Batch) reset() {
	b.Ops = b.Ops[:0]
	b.Data = b.Data[:0]
}

// end closes the operation whose key and value have just been appended to Data.
func (b *Batch) end(kind Kind, keyEnd int) {
	b.Ops = append(b.Ops, Op{Kind: kind, KeyEnd: uint32(keyEnd), ValueEnd: uint32(len(b.Data))})
}
