package main

import (
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tines/tines/sim/report"
)

func runSim(t *testing.T, args ...string) (string, error) {
	var out strings.Builder
	cmd := simCommand()
	cmd.SetArgs(append([]string{}, args...))
	cmd.SetOut(&out)
	cmd.SetErr(io.Discard)
	err := cmd.ExecuteContext(t.Context())
	return out.String(), err
}

func simTraceFile(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "relay.csv")
	if err := os.WriteFile(path, []byte("start_s,end_s,a,b\n0,60,a,b\n100,160,b,c\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestSimReportsATraceAsJSONAndHTML(t *testing.T) {
	page := filepath.Join(t.TempDir(), "sim.html")
	out, err := runSim(t, simTraceFile(t), "--json", "--radio", "ble", "--loss", "0", "--html", page)
	if err != nil {
		t.Fatal(err)
	}
	var r report.Report
	if err := json.Unmarshal([]byte(out), &r); err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(out, `"nodes":3,"contacts":2,`) || r.Radio.MTU != 244 || r.Radio.Loss != 0 || len(r.Results) != 5 || r.Results[0].Copies == 0 {
		t.Errorf("got %s", out)
	}
	if html, err := os.ReadFile(page); err != nil || !strings.Contains(string(html), "Who met whom") {
		t.Errorf("no page: %v", err)
	}
}

func TestSimComparesMailPolicies(t *testing.T) {
	out, err := runSim(t, "--scenario", "ferry", "--robots", "5", "--duration", "30m")
	for _, want := range []string{"5 nodes", "\ntines ", "\nclassic chain ", "\nflood ", "\nideal "} {
		if err != nil || !strings.Contains(out, want) {
			t.Errorf("no %q in %s (%v)", want, out, err)
		}
	}
}

func TestSimNamesWhatIsWrong(t *testing.T) {
	file := simTraceFile(t)
	for want, args := range map[string][]string{
		"choose lora":         {"--radio", "smoke"},
		"choose patrol":       {"--scenario", "swarm"},
		"choose from classic": {"--compare", "magic"},
		"--robots must":       {"--robots", "1"},
		"past the limit":      {"--robots", "500", "--duration", "1000h"},
		"its own robots":      {file, "--robots", "3"},
		"overwrite the trace": {file, "--html", file},
		"no such file":        {file + ".gz"},
	} {
		if _, err := runSim(t, args...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", args, err, want)
		}
	}
}
