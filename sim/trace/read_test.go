package trace

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tines/tines/internal/testenv"
	"golang.org/x/text/encoding/unicode"
)

const clean = "start_ms,end_ms,a,b\n0,40000,9,10\n60000,80000,10,11\n"

func gzipped(text string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, _ = w.Write([]byte(text))
	w.Close()
	return b.String()
}

func sameTrace() map[string]string {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	return map[string]string{
		"clean":         clean,
		"gzip":          gzipped(clean),
		"utf-16":        utf16,
		"bom and crlf":  "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"cr":            strings.ReplaceAll(clean, "\n", "\r"),
		"no header":     "60000,80000,11,10\n0,40000,9,10",
		"spreadsheet":   "Field trial 3;;;\n;;;\nA;B;Start (s);End (s);Note\n9;10;0,0;40,0;\"x; y\"\n\n10.0;11;60;80;\n",
		"quoted":        "\"0\", \"40000\", \"9\", \"10\"\n\"60000\",\"80000\",\"10\",\"11\"\n",
		"numpy":         "# trial 3\n# start_s end_s a b\n0 4e1 9 10\n60 80 10 11\n",
		"full width":    "0,40000,9,10\n60000,80000,１０,11\n",
		"joined files":  clean + clean,
		"overlapping":   "0 30000 9 10\n10000 40000 10 9\n60000 80000 10 11\n5 5 9 11\n0 9 9 9\n",
		"unix ms":       "1700000000000,1700000040000,9,10\n1700000060000,1700000080000,10,11\n",
		"sightings":     "120 9 10\n140 9 10\n180 10 11\n",
		"with classes":  "20\t9\t10\t1A\t1B\n40\t9\t10\t1A\t1B\n80\t10\t11\t1B\t2A\n",
		"named columns": ",contact_time,day,id1,id2\n0,20,1,9,10\n1,40,1,9,10\n2,80,1,10,11\n",
		"the one": "0.0 CONN 9 10 up\n5 C M1 9 10 100\n10 CONN 10 9 up\n20 CONN 9 10 down\n40 CONN 9 10 down\n" +
			"50 CONN 9 11 down\n55 CONN 9 11 up\n55 CONN 9 11 down\n60 CONN 10 11 up\n80 CONN 9 9 up\n",
		"ion": "m horizon +0\na range +0 +9 9 11 1\na contact +0 +40\t\t9 10 100\na contact +0 +40\t10\t9 100\n" +
			"@ +30\n@ +20\n#a contact +0 +5 9 11 1\na contact +10 +30 10 11 100\n",
		"ion dates": "a contact 2026/01/01-00:00:00 2026/01/01-00:00:40 9 10 1\n@ 2026/01/01-00:01:00\na contact +0 +20 10 11 1\n",
	}
}

func TestEverySpellingReadsTheSame(t *testing.T) {
	want := []Contact{{0, 40 * time.Second, 0, 1}, {60 * time.Second, 80 * time.Second, 1, 2}}
	for name, text := range sameTrace() {
		got, err := Read(strings.NewReader(text))
		if err != nil || !slices.Equal(got.Contacts, want) || !slices.Equal(got.Names, []string{"9", "10", "11"}) {
			t.Errorf("%s: got %v, %v", name, got, err)
		}
	}
}

func TestErrorsNameLineAndCause(t *testing.T) {
	var crowd strings.Builder
	for i := range MaxNodes {
		fmt.Fprintf(&crowd, "20 %d %d\n", i, i+1)
	}
	for _, c := range [][2]string{
		{"", "no contacts"},
		{clean + "\r\n9,soon,1,2\n", `line 5: the time "soon"`},
		{"x,5,1,2\n0,5,1,2\n", `line 1: the time "x"`},
		{clean + "9,5,1,2\n", "line 4: the contact ends 4ms before"},
		{clean + "1,2,3\n", "line 4: expected 4 fields, found 3"},
		{clean + "1,2,,3\n", "line 4: a node's name is missing"},
		{clean + "1,2,\x1b[2J,3\n", `line 4: the name "\x1b[2J"`},
		{clean + "1,\"20,000\",1,2\n", "line 4: the comma"},
		{clean + "1,1e30,1,2\n", "line 4: the time \"1e30\" is past the limit"},
		{clean + "1,1e12,1,2\n", "10 years"},
		{"start,end,a,b\n0,5,1,2\n", "line 1: the columns \"start\" and \"end\" need a unit"},
		{"start_s,duration_s,a,b\n0,5,1,2\n", "line 1: the column \"start_s\" needs a partner"},
		{clean + "#REF!,5,1,2\n", `line 4: the time "#REF!"`},
		{"start_ms,end_ms,a\n0,5,1\n", "line 1: the header needs two columns"},
		{"von,bis,wer,wen\n0,5,1,2\n", "is not understood"},
		{"0,50,1,2,7\n", "add a header"},
		{"1 CONN 1 2 sideways\n", "line 1: expected up or down"},
		{"\na contact +0 +5 1\n", "line 2: expected"},
		{strings.Repeat("x", MaxLine+1), "line 1: longer than"},
		{crowd.String(), "limit of 2000 nodes"},
		{gzipped(clean)[:30], "cannot read to the end"},
		{"PK\x03\x04\x00", "not a text file"},
	} {
		if _, err := Read(strings.NewReader(c[0])); err == nil || !strings.Contains(err.Error(), c[1]) {
			t.Errorf("%.40q: got %v, want %q", c[0], err, c[1])
		}
	}
}

func TestPublishedTraces(t *testing.T) {
	for _, c := range []struct {
		file, format    string
		nodes, contacts int
		inContact, span float64
	}{
		{"workplace/tij_InVS.dat", "SocioPatterns", 92, 4592, 196540, 987640},
		{"workplace/contacts.csv", "CSV", 92, 4592, 196540, 987640},
		{"ion-mars/global.ionrc", "ION", 9, 339, 0, 171900},
		{"pons/3n.ccm", "ION", 3, 2, 60, 60},
		{"pons/contactPlan_simple.txt", "ION", 2, 1, 200, 200},
	} {
		got, err := ReadFile(testenv.Shared(t, "traces/"+c.file))
		if err != nil {
			t.Fatal(err)
		}
		if got.Format != c.format || len(got.Names) != c.nodes || len(got.Contacts) != c.contacts ||
			c.inContact > 0 && math.Abs(got.InContact()-c.inContact) > 0.001 || got.End().Seconds() != c.span {
			t.Errorf("%s: %s, %d nodes, %d contacts, %v s in contact over %v s",
				c.file, got.Format, len(got.Names), len(got.Contacts), got.InContact(), got.End().Seconds())
		}
	}
}

func checkShape(t *testing.T, tr *Trace) {
	t.Helper()
	lastEnd := map[[2]int]time.Duration{}
	for i, c := range tr.Contacts {
		end, met := lastEnd[[2]int{c.A, c.B}]
		if c.A >= c.B || c.B >= len(tr.Names) || c.Start < 0 || c.End <= c.Start ||
			met && c.Start <= end || i > 0 && c.Start < tr.Contacts[i-1].Start {
			t.Fatalf("contact %d is %v", i, c)
		}
		lastEnd[[2]int{c.A, c.B}] = c.End
	}
}

func FuzzRead(f *testing.F) {
	for _, text := range sameTrace() {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		tr, err := Read(strings.NewReader(text))
		if err != nil {
			return
		}
		checkShape(t, tr)
		saved := "start_ms,end_ms,a,b\n"
		for _, c := range tr.Contacts {
			saved += fmt.Sprintf("%d,%d,%d,%d\n", c.Start.Milliseconds(), c.End.Milliseconds(), c.A, c.B)
		}
		again, err := Read(strings.NewReader(saved))
		if err != nil || len(again.Contacts) != len(tr.Contacts) || again.InContact() != tr.InContact() {
			t.Fatalf("%v read back as %v, %v", tr, again, err)
		}
	})
}

func TestGeneratedRobotsAllMeetSomeone(t *testing.T) {
	for name, generate := range Generators {
		for _, robots := range []int{2, 5, 20} {
			tr := generate(robots, 8*time.Hour, 1)
			checkShape(t, tr)
			met := map[int]bool{}
			for _, c := range tr.Contacts {
				met[c.A], met[c.B] = true, true
			}
			t.Log(name, robots, len(tr.Contacts), tr.InContact())
			if len(tr.Names) != robots || robots > 2 && len(met) != robots {
				t.Errorf("%s: %d of %d robots met another", name, len(met), robots)
			}
			if !reflect.DeepEqual(tr, generate(robots, 8*time.Hour, 1)) {
				t.Errorf("%s: one seed gave two traces", name)
			}
		}
	}
}
