package keycodec

import (
	"fmt"
	"strings"
	"time"
)

// Package time parses only the years 0 to 9999, and keeps a year in an int,
// which on 32-bit machines cannot hold an instant's. The calendar repeats
// every 400 years, so this file gives package time only the offset within one such era.
const (
	yearsPerEra = 400
	daysPerEra  = 146097
)

// formatDate formats the day that is days after the first of year 1.
func formatDate(days int64) string {
	era, days := floorDiv(days, daysPerEra)
	y, month, day := time.Time{}.AddDate(0, 0, int(days)).Date()
	year := era*yearsPerEra + int64(y)
	if year < 0 || year > 9999 {
		return fmt.Sprintf("%+05d-%02d-%02d", year, month, day)
	}
	return fmt.Sprintf("%04d-%02d-%02d", year, month, day)
}

// formatClock formats a time of day, with nine digits of fraction.
func formatClock(sec, nsec int64) string {
	return fmt.Sprintf("%02d:%02d:%02d.%09d", sec/3600, sec/60%60, sec%60, nsec)
}

// formatDateTime formats seconds since year 1, with nine digits of fraction and no zone.
func formatDateTime(sec, nsec int64) string {
	days, sec := floorDiv(sec, secondsPerDay)
	return formatDate(days) + "T" + formatClock(sec, nsec)
}

// date consumes a date and returns its days since the first of year 1.
func (s *scanner) date() int64 {
	var year int64
	if sign := s.sign(); sign != 0 {
		year = sign * s.number(4, 12, 1e12)
	} else {
		year = s.number(4, 4, 9999)
	}
	s.expect("-")
	month := time.Month(s.number(2, 2, 12))
	s.expect("-")
	day := int(s.number(2, 2, 31))
	era, year := floorDiv(year, yearsPerEra)
	t := time.Date(int(year), month, day, 0, 0, 0, 0, time.UTC)
	s.require(t.Month() == month && t.Day() == day)
	return era*daysPerEra + seconds(t)/secondsPerDay
}

// offset consumes hh:mm, or hhmm as cqlsh writes it, and returns its seconds.
func (s *scanner) offset() int64 {
	if strings.HasPrefix(s.text[min(2, len(s.text)):], ":") {
		return s.hoursAndMinutes()
	}
	n := s.number(4, 4, 2359)
	s.require(n%100 < 60)
	return n/100*3600 + n%100*60
}

// hoursAndMinutes consumes hh:mm and returns its seconds.
func (s *scanner) hoursAndMinutes() int64 {
	hours := s.number(2, 2, 23)
	s.expect(":")
	return hours*3600 + s.number(2, 2, 59)*60
}

// clock consumes a time of day.
func (s *scanner) clock() (sec, nsec int64) {
	sec = s.hoursAndMinutes()
	s.expect(":")
	sec += s.number(2, 2, 59)
	if s.accept(".") {
		before := len(s.text)
		nsec = s.number(1, 9, 1e9)
		for range 9 - (before - len(s.text)) {
			nsec *= 10
		}
	}
	return sec, nsec
}

// dateTime consumes a date, a time and a zone, and returns the seconds since year 1.
func (s *scanner) dateTime() (sec, nsec int64) {
	days := s.date()
	s.expect("T ")
	sec, nsec = s.clock()
	if sign := s.sign(); sign != 0 {
		sec -= sign * s.offset()
	} else {
		s.expect("Z")
	}
	carry, sec := floorDiv(sec, secondsPerDay)
	days += carry
	sec += days * secondsPerDay
	back, _ := floorDiv(sec, secondsPerDay)
	s.require(back == days) // fails if the multiplication overflowed
	return sec, nsec
}
