package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/alecthomas/kong"
)

func readFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

var consoleBlock = regexp.MustCompile("(?s)```console(\n.*?)\n```")

// TestManualExamples runs the manual's console blocks in order against one
// server. `$ cat FILE` makes the file, and … in the output matches anything.
func TestManualExamples(t *testing.T) {
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip("the examples need a shell")
	}
	dir := t.TempDir()
	var s server
	url, err := s.start(dir, []string{}, []string{"serve", "--data=data", "--listen=127.0.0.1:0"})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = s.stop(syscall.SIGKILL) })

	blocks := consoleBlock.FindAllStringSubmatch(readFile(t, "../../docs/commands.md")+readFile(t, "../../README.md"), -1)
	if len(blocks) == 0 {
		t.Fatal("no examples")
	}
	for _, block := range blocks {
		for _, example := range strings.Split(block[1], "\n$ ")[1:] {
			command, want, _ := strings.Cut(example+"\n", "\n")
			if name, ok := strings.CutPrefix(command, "cat "); ok {
				if err := os.WriteFile(filepath.Join(dir, name), []byte(want), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			shell := exec.Command("sh", "-c", command)
			shell.Dir, shell.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "LIVECUBE_SERVER=" + url}
			got, err := shell.CombinedOutput()
			pattern := regexp.MustCompile("(?s)^" + strings.ReplaceAll(regexp.QuoteMeta(want), "…", ".*") + "$")
			if !pattern.Match(got) || (err != nil) != strings.HasPrefix(want, "error: ") {
				t.Errorf("$ %s\ngot (%v):\n%swant:\n%s", command, err, got, want)
			}
		}
	}
}

func TestEveryFlagIsInTheManualAndHasAVariable(t *testing.T) {
	manual := readFile(t, "../../docs/commands.md")
	for _, command := range newParser().Model.Children {
		_, section, found := strings.Cut(manual, "\n## "+command.Name+"\n")
		if !found {
			t.Errorf("no section on %s", command.Name)
		}
		section, _, _ = strings.Cut(section, "\n## ")
		for _, flag := range command.Flags {
			if flag.Name != "server" && !strings.Contains(section, "`--"+flag.Name) {
				t.Errorf("the manual lacks %s --%s", command.Name, flag.Name)
			}
			if (command.Name == "load" || command.Name == "init") && flag.Name == "format" {
				continue // LIVECUBE_FORMAT is the format of results
			}
			if want := "LIVECUBE_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_")); len(flag.Envs) != 1 || flag.Envs[0] != want {
				t.Errorf("%s --%s has the variables %v", command.Name, flag.Name, flag.Envs)
			}
		}
	}
}

func parseServe(t *testing.T, args ...string) (*kong.Node, serveCommand) {
	t.Helper()
	invocation, err := newParser().Parse(append([]string{"serve"}, args...))
	if err != nil {
		t.Fatal(err)
	}
	return invocation.Selected(), invocation.Selected().Target.Interface().(serveCommand)
}

func TestExampleConfigShowsEveryDefault(t *testing.T) {
	const path = "../../configs/server.yaml"
	command, fromFile := parseServe(t, "--config", path)
	_, defaults := parseServe(t, "--data", "./data", "--memory", "4GiB")
	if defaults.Config = path; fmt.Sprint(fromFile) != fmt.Sprint(defaults) { // an empty list equals none
		t.Errorf("the file gives %+v\nthe defaults are %+v", fromFile, defaults)
	}
	for _, flag := range command.Flags {
		if flag.Name != "config" && !strings.Contains(readFile(t, path), "\n"+flag.Name+":") {
			t.Errorf("the file lacks %s", flag.Name)
		}
	}
}
