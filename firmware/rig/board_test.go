//go:build mcu

package rig

import (
	"context"
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tines/tines/internal/testenv"
)

const (
	checkout = "../.."
	patience = 60 * time.Second
)

func until(t *testing.T, what string, done func() bool) {
	t.Helper()
	for start := time.Now(); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Since(start) > patience {
			t.Fatalf("waited %v for %s", patience, what)
		}
	}
}

func run(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), program, args...)
	command.Dir = dir
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%s %v: %v\n%s", program, args, err, output)
	}
	return string(output)
}

// image is firmware for the emulated board.
type image string

func build(t *testing.T, module, pkg string, tags ...string) image {
	t.Helper()
	path := filepath.Join(t.TempDir(), "firmware.elf")
	run(t, module, os.Getenv("TINYGO"), "build", "-target=mps2", "-tags", strings.Join(tags, " "), "-o", path, pkg)
	return image(path)
}

// size returns the bytes of flash, and of RAM for globals.
func (i image) size(t *testing.T) (flash, globals int) {
	file, err := elf.Open(string(i))
	testenv.Check(t, err)
	defer file.Close()
	for _, s := range file.Sections {
		if s.Flags&elf.SHF_ALLOC != 0 && s.Type != elf.SHT_NOBITS {
			flash += int(s.Size)
		}
		if s.Name == ".data" || s.Name == ".bss" {
			globals += int(s.Size)
		}
	}
	return flash, globals
}

// board is a running emulator. Its UART is a Unix socket that takes one client at a time.
type board struct {
	t             *testing.T
	qemu          *exec.Cmd
	uart, console string
}

func (i image) boot(t *testing.T) *board {
	dir := t.TempDir()
	b := &board{t: t, uart: filepath.Join(dir, "uart"), console: filepath.Join(dir, "console")}
	testenv.Check(t, os.WriteFile(b.console, nil, 0o600))
	ctx, cancel := context.WithTimeout(t.Context(), 3*patience)
	b.qemu = exec.CommandContext(ctx, "qemu-system-arm", "-M", "mps2-an386", "-semihosting", "-display", "none", "-monitor", "none",
		"-nic", "none", "-serial", "unix:"+b.uart+",server=on,wait=off", "-serial", "file:"+b.console, "-kernel", string(i))
	testenv.Check(t, b.qemu.Start())
	t.Cleanup(func() {
		cancel()
		_ = b.qemu.Wait()
		if t.Failed() {
			t.Logf("the board's console:\n%s", b.output())
		}
	})
	return b
}

// output returns the whole lines printed so far.
func (b *board) output() string {
	text, err := os.ReadFile(b.console)
	testenv.Check(b.t, err)
	return string(text[:strings.LastIndexByte(string(text), '\n')+1])
}

// line is a console line. The board's runtime ends each with the memory used so far.
type line string

// await returns the nth line that starts with prefix, counting from 1.
func (b *board) await(prefix string, n int) line {
	b.t.Helper()
	var lines []string
	until(b.t, prefix, func() bool {
		lines = regexp.MustCompile("(?m)^"+regexp.QuoteMeta(prefix)+".*").FindAllString(b.output(), n)
		if len(lines) < n && strings.Contains(b.output(), "panic:") {
			b.t.Fatal("the board panicked")
		}
		return len(lines) == n
	})
	return line(lines[n-1])
}

// figure returns the number that follows a word.
func (l line) figure(t *testing.T, word string) int {
	t.Helper()
	match := regexp.MustCompile(`\b` + word + `\s+(\d+)`).FindStringSubmatch(string(l))
	if match == nil {
		t.Fatalf("no %q in %q", word, l)
	}
	n, err := strconv.Atoi(match[1])
	testenv.Check(t, err)
	return n
}
