package keycodec

import (
	"net/netip"
	"testing"
	"time"
)

// samples holds a value of every kind, with escapes where a kind has them.
var samples = map[Kind]string{
	KindASCII: "a\x00b", KindText: "héllo, wide world", KindBlob: "0x00ff01", KindBoolean: "true",
	KindTinyint: "-1", KindSmallint: "-300", KindInt: "70000", KindBigint: "-5000000000",
	KindVarint: "-18446744073709551616", KindDecimal: "-1234567890123456.70", KindFloat: "-1.5", KindDouble: "NaN",
	KindTimestamp: "2020-02-29T12:00:00.001Z", KindDate: "2020-02-29", KindTime: "12:00:00",
	KindUUID: "13814000-1dd2-41b2-8000-000000000000", KindTimeUUID: "13814000-1dd2-11b2-8000-000000000000",
	KindInet: "10.0.0.1", KindUint64: "18446744073709551615", KindInstant: "2020-02-29T12:00:00.000000001Z",
}

func TestKeysAllocateNothingGivenRoom(t *testing.T) {
	for _, k := range allKinds() {
		c := must(NewCodec([]Column{{Kind: k}, {Kind: k}}, []Column{{Kind: k}, {Kind: k, Descending: true}}))
		v := parsed(k, samples[k])
		pair := []Value{v, v}
		values := make([]Value, 0, 2)
		buf := make([]byte, 0, 256)
		partition := must(c.AppendPartition(nil, pair))
		clustering := clusteringKey(c, pair...)
		var err error
		for name, call := range map[string]func(){
			"AppendPartition":  func() { _, err = c.AppendPartition(buf, pair) },
			"a route":          func() { _, err = c.Route().AppendPartition(buf, pair) },
			"AppendClustering": func() { _, err = c.AppendClustering(buf, 0, pair) },
			"DecodePartition":  func() { _, _, _, err = c.DecodePartition(values, buf, partition) },
			"DecodeClustering": func() { _, _, _, err = c.DecodeClustering(values, buf, clustering) },
			"RouteLen":         func() { c.RouteLen(partition) },
			"Compare":          func() { Compare(v, v) },
		} {
			if n := testing.AllocsPerRun(10, call); n != 0 || err != nil {
				t.Errorf("%s of %v: %v allocations, error %v", name, k, n, err)
			}
		}
	}
}

func TestShortPartitionKeysNeedLittleRoom(t *testing.T) {
	buf := make([]byte, 0, 32)
	for _, k := range allKinds() {
		c := must(NewCodec([]Column{{Kind: k}}, nil))
		values := []Value{parsed(k, samples[k])}
		if n := testing.AllocsPerRun(10, func() { must(c.AppendPartition(buf, values)) }); n != 0 {
			t.Errorf("%v: %v allocations", k, n)
		}
	}
}

func TestAppendValueDoesNotBoxItsArgument(t *testing.T) {
	buf := make([]byte, 0, 256)
	text := samples[KindText]
	number := 70000
	when := time.Unix(1e9, 0)
	addr := netip.IPv6Loopback()
	decimal := samples[KindDecimal]
	id := samples[KindUUID]
	var err error
	for name, call := range map[string]func(){
		"string":       func() { _, _, err = AppendValue(buf, KindText, text) },
		"named string": func() { _, _, err = AppendValue(buf, KindText, label(text)) },
		"int":          func() { _, _, err = AppendValue(buf, KindInt, number) },
		"uint32":       func() { _, _, err = AppendValue(buf, KindVarint, uint32(number)) },
		"float64":      func() { _, _, err = AppendValue(buf, KindDouble, float64(number)) },
		"time.Time":    func() { _, _, err = AppendValue(buf, KindInstant, when) },
		"netip.Addr":   func() { _, _, err = AppendValue(buf, KindInet, addr) },
		"named array":  func() { _, _, err = AppendValue(buf, KindUUID, identity{byte(number)}) },
		"decimal text": func() { _, _, err = AppendValue(buf, KindDecimal, decimal) },
		"uuid text":    func() { _, _, err = AppendValue(buf, KindUUID, id) },
	} {
		if n := testing.AllocsPerRun(10, call); n != 0 || err != nil {
			t.Errorf("%s: %v allocations, error %v", name, n, err)
		}
	}
}
