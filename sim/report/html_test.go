package report

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/tines/tines/internal/testenv"
	"github.com/tines/tines/sim"
	"github.com/tines/tines/sim/trace"
)

const markup = "<b>&amp;</b>"

func writePage(t *testing.T, robots int) string {
	t.Helper()
	s := sim.Scenario{
		Trace: trace.Patrol(robots, 20*time.Minute, 1), Radio: sim.LoRa,
		Facts: sim.Facts{Every: 5 * time.Minute, Topics: 1, Payload: 16}, Mail: sim.Mail{Count: 5, Lifetime: time.Hour},
	}
	s.Trace.Names[0] = markup
	results, err := sim.Compare(t.Context(), s, []sim.Variant{sim.Default, sim.Original}, nil)
	if err != nil {
		t.Fatal(err)
	}
	var page bytes.Buffer
	if err := New(markup, s, results).WriteHTML(&page); err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "sim.html")
	if err := os.WriteFile(path, page.Bytes(), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// inspect lists labels that collide, leave their chart or are too small to read.
const inspect = `(() => {
	const faults = [];
	for (const svg of document.querySelectorAll("svg")) {
		const frame = svg.getBoundingClientRect();
		const labels = [...svg.querySelectorAll("text")].map(e => [e.textContent, e.getBoundingClientRect()]);
		labels.forEach(([text, a], i) => {
			if (Math.max(a.width, a.height) < 10) faults.push("tiny: " + text);
			if (a.left < frame.left - 2 || a.right > frame.right + 2 || a.top < frame.top - 2 || a.bottom > frame.bottom + 2)
				faults.push("clipped: " + text);
			for (const [other, b] of labels.slice(0, i))
				if (Math.min(a.right, b.right) - Math.max(a.left, b.left) > 2 && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 2)
					faults.push("collide: " + text + ", " + other);
		});
	}
	return {
		faults,
		title: document.querySelector("h1").textContent,
		labels: [...document.querySelectorAll("svg text")].map(e => e.textContent),
		charts: document.querySelectorAll("figure svg").length,
		foreign: document.querySelectorAll("b, script, [src], [href]").length,
		scrolls: document.documentElement.scrollWidth > innerWidth,
	};
})()`

type inspection struct {
	Faults, Labels  []string
	Title           string
	Charts, Foreign int
	Scrolls         bool
}

func TestPageInChromium(t *testing.T) {
	chromium, err := exec.LookPath("chromium")
	testenv.Need(t, err == nil, "chromium")
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	ctx, cancel = chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(chromium), chromedp.NoSandbox, chromedp.WindowSize(1280, 900), chromedp.WSURLReadTimeout(2*time.Minute),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND"), chromedp.Flag("no-proxy-server", true))...)
	defer cancel()
	ctx, cancel = chromedp.NewContext(ctx)
	defer cancel()

	for _, robots := range []int{5, 100} {
		if err := chromedp.Do(ctx, chromedp.Navigate("file://"+writePage(t, robots))); err != nil {
			t.Fatal(err)
		}
		page, err := chromedp.Run(ctx, chromedp.Evaluate[inspection](inspect))
		if err != nil {
			t.Fatal(err)
		}
		if page.Charts != 7 || len(page.Faults) > 0 || page.Scrolls {
			t.Errorf("%d robots: %d charts, scrolls sideways: %v, faults: %q", robots, page.Charts, page.Scrolls, page.Faults)
		}
		if page.Foreign > 0 || !strings.HasSuffix(page.Title, markup) || !slices.Contains(page.Labels, markup) {
			t.Errorf("%d robots: a name did not stay text: title %q, %d foreign elements", robots, page.Title, page.Foreign)
		}
	}
}
