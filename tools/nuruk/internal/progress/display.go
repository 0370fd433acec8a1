// Package progress shows how a run is going: bars on a terminal, and plain
// lines anywhere else.
package progress

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"

	"nuruk/infra/human"
	"nuruk/schemas/event"
	"nuruk/schemas/run"
)

// lineEvery is the least time between plain lines of progress.
const lineEvery = 5 * time.Second

// A Display owns standard error, so that messages never tear a bar.
type Display struct {
	w        io.Writer
	terminal bool

	mu       sync.Mutex
	tally    *tally // nil unless a run is shown
	screen   *mpb.Progress
	bars     []*bar
	lastLine time.Time
	shown    map[*row]row
}

type bar struct {
	*mpb.Bar
	text atomic.Value // a string, which the screen's goroutine reads
}

// NewDisplay returns a display that writes to w.
func NewDisplay(w io.Writer, terminal bool) *Display { return &Display{w: w, terminal: terminal} }

// Start shows a run until [Display.Stop].
func (d *Display) Start(spec *run.Spec) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.println("run " + spec.ID + " has started")
	d.tally, d.lastLine, d.shown = newTally(spec), time.Now(), map[*row]row{}
	if !d.terminal {
		return
	}
	d.screen = mpb.New(mpb.WithOutput(d.w), mpb.WithWidth(32))
	for _, r := range d.tally.rows {
		b := new(bar)
		b.text.Store("")
		b.Bar = d.screen.New(0, mpb.BarStyle().Lbound("").Filler("█").Tip("█").Padding("░").Rbound(""),
			mpb.PrependDecorators(decor.Name(r.name, decor.WCSyncSpaceR)),
			mpb.AppendDecorators(decor.Any(func(decor.Statistics) string { return b.text.Load().(string) })))
		d.bars = append(d.bars, b)
	}
}

// See takes one of the run's events.
func (d *Display) See(e event.Event) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.tally == nil {
		return
	}
	if news := d.tally.see(e); news != "" {
		d.println(news)
	}
	for i, b := range d.bars {
		if r := d.tally.rows[i]; r.total > 0 && d.shown[r] != *r {
			d.shown[r] = *r
			b.text.Store(r.String())
			b.SetTotal(r.total, false)
			b.SetCurrent(r.done)
		}
	}
	if !d.terminal && time.Since(d.lastLine) >= lineEvery {
		d.printChanges()
	}
}

// Tell shows what there is to tell of an event of any run, with no bars.
func (d *Display) Tell(e event.Event) {
	var news string
	switch e := e.(type) {
	case *event.RecipeSubmitted:
		news = "started"
	case *event.RunFinished:
		news = strings.TrimSuffix(fmt.Sprintf("%s: %s", e.State, e.Error), ": ")
	case *event.CorpusAnswered:
		news = "has the published corpus " + e.Corpus
		if !e.Accepted {
			news = fmt.Sprintf("refused the corpus %q: %q", e.Corpus, e.Reason)
		}
	default:
		news = new(tally).see(e)
	}
	if news != "" {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.println(strings.TrimSpace(e.Where().Run + " " + news))
	}
}

func (d *Display) printChanges() {
	var changes []string
	for _, r := range d.tally.rows {
		if r.done+r.documents > 0 && d.shown[r] != *r {
			d.shown[r] = *r
			changes = append(changes, r.name+" "+r.String())
		}
	}
	if len(changes) > 0 {
		d.lastLine = time.Now()
		d.println(strings.Join(changes, "; "))
	}
}

// Stop takes the bars away.
func (d *Display) Stop() {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, b := range d.bars {
		b.Abort(true)
	}
	if d.screen != nil {
		d.screen.Wait()
	}
	d.tally, d.screen, d.bars = nil, nil, nil
}

func (d *Display) println(line string) {
	line = human.Printable(line)
	switch {
	case d.screen != nil:
		fmt.Fprintln(d.screen, "\r"+line) // the echo of a Ctrl-C moves the cursor
	case d.terminal:
		fmt.Fprintln(d.w, line)
	default:
		fmt.Fprintln(d.w, time.Now().Format(time.TimeOnly), line)
	}
}
