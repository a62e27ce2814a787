package python_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/tines/tines/internal/testenv"
)

func TestPythonClient(t *testing.T) {
	python, err := exec.LookPath("python3")
	testenv.Need(t, err == nil, "python3")
	// The test cache knows only of the files that this process opens.
	for _, script := range []string{"tines.py", "harness.py", "test_tines.py"} {
		if _, err := os.ReadFile(script); err != nil {
			t.Fatal(err)
		}
	}
	command := filepath.Join(t.TempDir(), "tines")
	t.Setenv("TINES_COMMAND", command)
	for _, args := range [][]string{
		{"go", "build", "-o", command, "../../cmd/tines"},
		{python, "-B", "-m", "unittest", "-v", "test_tines"},
	} {
		out, err := exec.CommandContext(t.Context(), args[0], args[1:]...).CombinedOutput()
		t.Logf("%s", out)
		if err != nil {
			t.Fatalf("%s: %v", args[0], err)
		}
	}
}
