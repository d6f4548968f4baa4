package main

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

// terminal is a shell that runs on a pseudo-terminal.
type terminal struct {
	*testing.T
	shell *exec.Cmd
	// keyboard is the user's end, from which the screen is read too.
	keyboard *os.File
	unread   string
}

func startShell(t *testing.T, kind string, columns uint16) *terminal {
	keyboard, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		t.Skip("no pseudo-terminals here:", err)
	}
	t.Cleanup(func() { must(t, keyboard.Close()) })
	fd := int(keyboard.Fd())
	must(t, unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0))
	must(t, unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Row: 24, Col: columns}))
	number, err := unix.IoctlGetUint32(fd, unix.TIOCGPTN)
	must(t, err)
	device, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	must(t, err)
	t.Cleanup(func() { must(t, device.Close()) })

	shell := exec.CommandContext(t.Context(), "ringstone", "shell", "--format=jsonl", t.TempDir())
	shell.Env = append(os.Environ(), "TERM="+kind, "RINGSTONE_HISTORY=")
	shell.Stdin, shell.Stdout = device, device
	shell.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	must(t, shell.Start())
	t.Cleanup(func() { _ = shell.Wait() }) // it has been killed
	user := &terminal{T: t, shell: shell, keyboard: keyboard}
	user.await("cql> ")
	return user
}

// await returns what the shell prints before the given text.
func (t *terminal) await(text string) string {
	for buf := make([]byte, 4096); !strings.Contains(t.unread, text); {
		n, err := t.keyboard.Read(buf)
		must(t.T, err)
		t.unread += string(buf[:n])
	}
	before, after, _ := strings.Cut(t.unread, text)
	t.unread = after
	return before
}

// press types keys that end a line, and returns what comes before the next prompt.
func (t *terminal) press(keys, prompt string) string {
	_, err := t.keyboard.WriteString(keys)
	must(t.T, err)
	t.await("\n")
	return t.await(prompt)
}

func TestCtrlCCancelsWhatWasTyped(t *testing.T) {
	for _, c := range []struct {
		kind    string
		columns uint16
	}{{"dumb", 80}, {"xterm", 0}, {"xterm", 200}} {
		t.Run(fmt.Sprint(c.kind, c.columns), func(t *testing.T) {
			user := startShell(t, c.kind, c.columns)
			user.press("CREATE TABLE t (k int PRIMARY KEY); INSERT INTO t (k) VALUES (7);\n", "cql> ")
			user.press("DELETE FROM t WHERE k = 7\n", "... ")
			user.press("\x03", "cql> ")
			user.press(";\n", "cql> ")
			if got := user.press("SELECT k FROM t;\n", "cql> "); !strings.Contains(got, "7}") {
				t.Errorf("the table holds %q", got)
			}
		})
	}
}

func TestSignalsLeaveTheTerminalAsItWas(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT} {
		t.Run(signal.String(), func(t *testing.T) {
			user := startShell(t, "xterm", 80)
			user.press("SELECT\n", "... ")
			_, err := user.keyboard.WriteString("typed")
			must(t, err)
			user.await("typed")
			must(t, user.shell.Process.Signal(signal))
			if err := user.shell.Wait(); err == nil {
				t.Error("the shell reports success")
			}
			mode, err := unix.IoctlGetTermios(int(user.keyboard.Fd()), unix.TCGETS)
			must(t, err)
			const cooked = unix.ECHO | unix.ICANON | unix.ISIG
			if mode.Lflag&cooked != cooked {
				t.Errorf("the terminal's local modes are %#x, which lack some of %#x", mode.Lflag, cooked)
			}
		})
	}
}

func TestInterruptThatIsNoKeyLeavesTheShellRunning(t *testing.T) {
	user := startShell(t, "xterm", 200)
	user.press("SELECT\n", "... ")
	_, err := user.keyboard.WriteString("typed")
	must(t, err)
	user.await("typed")
	must(t, user.shell.Process.Signal(os.Interrupt))
	user.await("cql> ")
}
