package report

import (
	"fmt"
	"html"
	"math"
	"strings"

	"github.com/ringstone/ringstone/bench/internal/driver"
	"github.com/ringstone/ringstone/bench/internal/result"
	"github.com/ringstone/ringstone/bench/internal/target"
)

// The chart is two columns of bars on a logarithmic axis. Lengths are in pixels.
const (
	margin      = 20
	headerSize  = 100
	rowHeight   = 19
	labelWidth  = 200
	axisWidth   = 160
	valueWidth  = 156
	columnWidth = labelWidth + axisWidth + valueWidth

	// Bars stop at these ratios; their labels do not.
	minRatio = 0.25
	maxRatio = 8.0

	ink    = "#1f2328"
	faint  = "#59636e"
	grid   = "#e1e5ea"
	ahead  = "#2a78c2"
	behind = "#d9730d"
)

// A group is one data set's bars, under a heading.
type group []bar

// A bar is a line's headline, and the advantage of structs over the same peer, or 0.
type bar struct {
	target.Verdict
	typed float64
}

func newBar(verdicts []target.Verdict) bar {
	b := bar{Verdict: verdicts[0]}
	for _, v := range verdicts {
		if v.Goal.Subject == driver.RingstoneTyped && v.Baseline == b.Baseline {
			b.typed = advantage(v.Line.Metric, v.Ratio)
		}
	}
	return b
}

// SVG returns a bar chart of how many times better Ringstone is than the baseline engine on each line.
func SVG(lines []target.Line, r *result.Results) string {
	var groups []group
	rows := 0
	for _, l := range lines {
		b := newBar(l.Judge(r))
		if !b.AgainstPeer() {
			continue
		}
		if len(groups) == 0 || groups[len(groups)-1][0].Line.Set != l.Set {
			groups = append(groups, nil)
			rows++
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], b)
		rows++
	}
	split, left := 0, 0
	for ; split < len(groups) && 2*left+len(groups[split]) < rows; split++ {
		left += len(groups[split]) + 1
	}

	width := 2*columnWidth + 2*margin
	height := headerSize + max(left, rows-left)*rowHeight + margin
	var c canvas
	c.printf(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" role="img" `+
		`font-family="-apple-system, Segoe UI, Helvetica, Arial, sans-serif" font-size="12">`, width, height)
	const title = "How many times better Ringstone is than the best LSM peer"
	c.printf(`<title>%s</title><rect width="100%%" height="100%%" rx="6" fill="#fff"/>`, title)
	c.text(margin, 30, ink, `font-size="17" font-weight="600"`, title)
	c.text(margin, 50, faint, "", "Better is faster or, for bytes and times, smaller. Blue is ahead, orange is behind, "+
		"and a black tick is the target. A thin bar and a second figure are for structs.")
	c.text(margin, 67, faint, "", "The peer is named beside each bar: some targets are against Pebble or Badger. "+
		r.Conditions.Hardware+scaleNote(r)+".")
	c.column(margin, left, groups[:split])
	c.column(margin+columnWidth, rows-left, groups[split:])
	c.printf("</svg>")
	return c.String()
}

type canvas struct{ strings.Builder }

func (c *canvas) printf(format string, args ...any) { fmt.Fprintf(&c.Builder, format+"\n", args...) }

func (c *canvas) text(x, y float64, colour, attributes, s string) {
	c.printf(`<text x="%.1f" y="%.1f" fill="%s" %s>%s</text>`, x, y, colour, attributes, html.EscapeString(s))
}

func (c *canvas) rect(x, y, width, height float64, colour string) {
	c.printf(`<rect x="%.1f" y="%.1f" width="%.1f" height="%.1f" fill="%s"/>`, x, y, width, height, colour)
}

func (c *canvas) column(x float64, rows int, groups []group) {
	if rows == 0 {
		return
	}
	at := func(ratio float64) float64 {
		ratio = min(max(ratio, minRatio), maxRatio)
		return x + labelWidth + axisWidth*math.Log(ratio/minRatio)/math.Log(maxRatio/minRatio)
	}
	for ratio := 2 * minRatio; ratio <= maxRatio; ratio *= 2 {
		colour := grid
		if ratio == 1 {
			colour = faint
		}
		c.rect(at(ratio)-0.5, headerSize, 1, float64(rows*rowHeight), colour)
		c.text(at(ratio), headerSize-6, faint, `text-anchor="middle" font-size="11"`, fmt.Sprintf("%gx", ratio))
	}
	draw := func(ratio, y, height float64) {
		colour := ahead
		if ratio < 1 {
			colour = behind
		}
		c.rect(min(at(1), at(ratio)), y, math.Abs(at(ratio)-at(1)), height, colour)
	}
	y := float64(headerSize)
	for _, g := range groups {
		c.text(x, y+14, ink, `font-weight="700"`, g[0].Line.Set)
		y += rowHeight
		for _, v := range g {
			ratio := advantage(v.Line.Metric, v.Ratio)
			c.text(x+10, y+13, ink, "", v.Line.Metric.Title())
			draw(ratio, y+3, 9)
			if v.Goal.Bound != 0 {
				c.rect(at(advantage(v.Line.Metric, v.Goal.Bound))-1, y+1, 2, 12, ink)
			}
			c.text(at(maxRatio)+48, y+13, ink, `text-anchor="end" font-weight="600"`, times(ratio))
			if v.typed != 0 {
				draw(v.typed, y+13, 3)
				c.text(at(maxRatio)+90, y+13, ink, `text-anchor="end"`, times(v.typed))
			}
			c.text(at(maxRatio)+95, y+13, faint, `font-size="10"`, v.Baseline)
			y += rowHeight
		}
	}
}

func times(ratio float64) string {
	if ratio < 10 {
		return fmt.Sprintf("%.2fx", ratio)
	}
	return number(ratio) + "x"
}

// advantage turns a ratio so that more is always better.
func advantage(m result.Metric, ratio float64) float64 {
	if m.IsCost() {
		return 1 / ratio
	}
	return ratio
}
