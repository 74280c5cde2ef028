package cli

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/mattn/go-runewidth"
	"golang.org/x/term"
)

const (
	// A write that ends within one progressEvery shows no bar at all.
	progressEvery = 250 * time.Millisecond
	barWidth      = 24
)

// progress is an input that knows how far it has been read.
type progress struct {
	in io.Reader
	// size is zero unless the input is a file.
	size int64
	read atomic.Int64
}

func newProgress(in io.Reader) *progress {
	p := &progress{in: in}
	if file, ok := in.(*os.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			p.size = info.Size()
		}
	}
	return p
}

func (p *progress) Read(buffer []byte) (int, error) {
	n, err := p.in.Read(buffer)
	p.read.Add(int64(n))
	return n, err
}

// line counts only acknowledged records, so the bar is full only once all are.
func (p *progress) line(acknowledged, sent int64, elapsed time.Duration) string {
	rate := int64(float64(acknowledged) / elapsed.Seconds())
	text := fmt.Sprintf("%s records, %s a second", humanize.Comma(acknowledged), humanize.Comma(rate))
	if p.size == 0 {
		return text
	}
	shareRead := float64(p.read.Load()) / float64(p.size)
	done := min(shareRead*float64(acknowledged)/float64(max(sent, 1)), 1)
	return bar(done) + "  " + text
}

// bar shows a share from 0 to 1.
func bar(done float64) string {
	return fmt.Sprintf("[%-*s] %3d%%", barWidth, strings.Repeat("=", int(done*barWidth)), int(done*100))
}

// draw keeps the line up to date until erase is called, if someone is there to see
// it and is not typing the input.
func (p *progress) draw(w io.Writer, counts func() (acknowledged, sent int64)) (erase func()) {
	if isTerminal(p.in) {
		return func() {}
	}
	return drawLine(w, func(elapsed time.Duration) string {
		acknowledged, sent := counts()
		return p.line(acknowledged, sent, elapsed)
	})
}

// drawLine keeps a line up to date on a terminal until erase is called.
func drawLine(w io.Writer, text func(elapsed time.Duration) string) (erase func()) {
	screen, watched := terminal(w)
	if !watched {
		return func() {}
	}
	const clearLine = "\r\x1b[K"
	stop, stopped := make(chan struct{}), make(chan struct{})
	began := time.Now()
	go func() {
		defer close(stopped)
		ticks := time.Tick(progressEvery)
		for {
			select {
			case <-stop:
				_, _ = io.WriteString(w, clearLine)
				return
			case <-ticks:
				line := text(time.Since(began))
				if width, _, err := term.GetSize(int(screen.Fd())); err == nil && width > 0 {
					line = runewidth.Truncate(line, width-1, "")
				}
				_, _ = io.WriteString(w, clearLine+line)
			}
		}
	}()
	return func() {
		close(stop)
		<-stopped
	}
}
