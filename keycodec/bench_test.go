package keycodec

import "testing"

// A benchmarkKey is a primary key with its codec.
type benchmarkKey struct {
	name                  string
	codec                 *Codec
	partition, clustering []Value
}

// benchmarkKeys returns a key that takes the fast paths, and one that takes the general ones.
func benchmarkKeys() []benchmarkKey {
	newKey := func(name string, partition, clustering []Column) benchmarkKey {
		key := benchmarkKey{name: name, codec: must(NewCodec(partition, clustering))}
		for _, c := range partition {
			key.partition = append(key.partition, parsed(c.Kind, samples[c.Kind]))
		}
		for _, c := range clustering {
			key.clustering = append(key.clustering, parsed(c.Kind, samples[c.Kind]))
		}
		return key
	}
	simple := newKey("simple", []Column{{Kind: KindText}}, []Column{{Kind: KindTimestamp}})
	simple.partition[0] = parsed(KindText, "sensor-000123")
	composite := newKey("composite",
		[]Column{{Kind: KindText}, {Kind: KindInt}},
		[]Column{{Kind: KindTimeUUID, Descending: true}, {Kind: KindBlob}})
	return []benchmarkKey{simple, composite}
}

func (k *benchmarkKey) appendTo(dst []byte) []byte {
	dst = must(k.codec.AppendPartition(dst, k.partition))
	return must(k.codec.AppendClustering(dst, 0, k.clustering))
}

func BenchmarkEncodeKey(b *testing.B) {
	for _, key := range benchmarkKeys() {
		b.Run(key.name, func(b *testing.B) {
			buf := make([]byte, 0, 256)
			b.ReportAllocs()
			for b.Loop() {
				key.appendTo(buf)
			}
		})
	}
}

func BenchmarkDecodeKey(b *testing.B) {
	for _, key := range benchmarkKeys() {
		b.Run(key.name, func(b *testing.B) {
			encoded := key.appendTo(nil)
			values := make([]Value, 0, 4)
			buf := make([]byte, 0, 256)
			b.ReportAllocs()
			for b.Loop() {
				partition, used, n, err := key.codec.DecodePartition(values, buf, encoded)
				if err != nil {
					b.Fatal(err)
				}
				if _, _, _, err := key.codec.DecodeClustering(partition, used, encoded[n:]); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func BenchmarkTokenOf(b *testing.B) {
	for _, key := range benchmarkKeys() {
		b.Run(key.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				must(TokenOf(key.partition...))
			}
		})
	}
}
