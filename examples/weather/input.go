package main

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// generate makes up the year 2013 at three airports.
func generate() (readings []Reading) {
	const hours = 365 * 24
	start := time.Date(2013, time.January, 1, 0, 0, 0, 0, time.UTC)
	for h := range hours {
		season := math.Cos(2 * math.Pi * float64(h-500) / hours)
		day := math.Cos(2 * math.Pi * float64(h-9) / 24)
		for i, airport := range []string{"EWR", "JFK", "LGA"} {
			temp := math.Round(100*(54+float64(i)-22*season-6*day)) / 100
			readings = append(readings, Reading{Airport: airport, At: start.Add(time.Duration(h) * time.Hour), Temp: &temp})
		}
	}
	return readings
}

// readCSV reads a file laid out like the weather table of the nycflights13 data set.
// Its header must name origin and time_hour. Unknown columns are passed over.
func readCSV(path string) (readings []Reading, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	in := csv.NewReader(file)
	header, err := in.Read()
	if errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%s: the file is empty", path)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	header[0] = strings.TrimPrefix(header[0], "\uFEFF") // spreadsheets begin a file with this
	for _, name := range []string{"origin", "time_hour"} {
		if !slices.Contains(header, name) {
			return nil, fmt.Errorf("%s:1: column %s is missing", path, name)
		}
	}
	for {
		fields, err := in.Read()
		if errors.Is(err, io.EOF) {
			return readings, nil
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		var r Reading
		for i, text := range fields {
			if err := r.set(header[i], text); err != nil {
				line, _ := in.FieldPos(i)
				return nil, fmt.Errorf("%s:%d: column %s: %w", path, line, header[i], err)
			}
		}
		readings = append(readings, r)
	}
}

func (r *Reading) set(column, text string) (err error) {
	switch column {
	case "origin":
		r.Airport = text
		if isNull(text) || !utf8.ValidString(text) {
			err = fmt.Errorf("%q is not the name of an airport", text)
		}
	case "time_hour":
		if r.At, err = time.Parse(time.RFC3339, text); err != nil {
			err = fmt.Errorf("%q is not a time like 2013-01-01T06:00:00Z", text)
		}
	case "temp":
		r.Temp, err = number(text)
	case "dewp":
		r.DewPoint, err = number(text)
	case "humid":
		r.Humidity, err = number(text)
	case "wind_dir":
		r.WindDir, err = number(text)
	case "wind_speed":
		r.WindSpeed, err = number(text)
	case "wind_gust":
		r.WindGust, err = number(text)
	case "precip":
		r.Precip, err = number(text)
	case "pressure":
		r.Pressure, err = number(text)
	case "visib":
		r.Visibility, err = number(text)
	}
	return err
}

func isNull(text string) bool { return text == "NA" || text == "" }

func number(text string) (*float64, error) {
	if isNull(text) {
		return nil, nil
	}
	f, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return nil, fmt.Errorf("%q is not a number", text)
	}
	return &f, nil
}
