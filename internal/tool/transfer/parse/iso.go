package parse

import (
	"time"

	"github.com/ringstone/ringstone/keycodec"
)

const dateLen = len("2024-01-31")

// isoTimestamp is the fast path for most timestamps: 2024-01-31T14:05:00Z, perhaps with
// milliseconds. Neighbouring rows mostly have one date, so it remembers the last.
func (p *Parser) isoTimestamp(text []byte) (v keycodec.Value, ok bool) {
	const secondsLen, millisLen = len("2024-01-31T14:05:00Z"), len("2024-01-31T14:05:00.000Z")
	if len(text) != secondsLen && len(text) != millisLen {
		return v, false
	}
	if text[10] != 'T' || text[13] != ':' || text[16] != ':' || text[len(text)-1] != 'Z' {
		return v, false
	}
	if date := [dateLen]byte(text); date != p.lastDate || date[0] == 0 {
		century := twoDigits(text)
		year := twoDigits(text[2:])
		month := twoDigits(text[5:])
		day := twoDigits(text[8:])
		t := time.Date(int(century*100+year), time.Month(month), int(day), 0, 0, 0, 0, time.UTC)
		if century > 99 || year > 99 || text[4] != '-' || text[7] != '-' || t.Month() != time.Month(month) || t.Day() != int(day) {
			return v, false
		}
		p.lastDate = date
		p.lastMidnight = t.UnixMilli()
	}
	hour := twoDigits(text[11:])
	minute := twoDigits(text[14:])
	second := twoDigits(text[17:])
	milli := int64(0)
	if len(text) == millisLen {
		milli = twoDigits(text[20:])*10 + int64(text[22]-'0')
		if text[19] != '.' || !isDigit(text[22]) {
			return v, false
		}
	}
	ms := p.lastMidnight + ((hour*60+minute)*60+second)*1000 + milli
	return keycodec.FromWord(p.kind, uint64(ms)), hour < 24 && minute < 60 && second < 60 && milli < 1000
}

// twoDigits returns 1000 or more unless text begins with two digits.
func twoDigits(text []byte) int64 {
	if tens, ones := text[0]-'0', text[1]-'0'; tens <= 9 && ones <= 9 {
		return int64(tens)*10 + int64(ones)
	}
	return 1000
}
