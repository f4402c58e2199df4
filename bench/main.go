// Bench measures the real binary over loopback, beside the servers that it is
// compared with. Run it from this folder, on Linux, with nothing else running:
//
//	go run .
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/teachclaw/substrate/bench/internal/proc"
)

// A suite is one run's settings, files and results.
type suite struct {
	// Reads settle at once, so they take many short turns. The rest take fewer and longer ones.
	short, long pace
	idle        time.Duration
	agents      int // in the largest ledger
	records     int

	scratch, binary string
	profiles        string // a folder for the daemons' CPU profiles, if they are wanted
	// Reads give the server one half of the cores and the generator the other. Writes share them all.
	all, serverCores, clientCores proc.Cores

	rows   []string // words of the rows wanted from the running part; none means all
	report report
}

// A pace is how many rounds servers take turns for, and how long a turn is.
type pace struct {
	rounds int
	turn   time.Duration
}

// A part adds rows to the report. Each has a file of its own, and a line in [parts].
type part struct {
	name string
	run  func(*suite) error
}

var parts = []part{
	{name: "reads", run: (*suite).reads},
	{name: "writes", run: (*suite).writes},
	{name: "rules", run: (*suite).rules},
	{name: "check", run: (*suite).check},
	{name: "gateway", run: (*suite).gateway},
	{name: "notices", run: (*suite).notices},
	{name: "sidecar", run: (*suite).sidecar},
	{name: "history", run: (*suite).history},
	{name: "scale", run: (*suite).scale},
}

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run() error {
	if len(os.Args) > 1 && os.Args[1] == baselineCommand {
		return serveBaseline(os.Args[2:])
	}
	s := &suite{short: pace{11, 200 * time.Millisecond}, long: pace{5, time.Second}, idle: 9 * time.Second, agents: 1000, records: 1_000_000}
	only := flag.String("only", "", "run only these `parts`, with commas between; PART:WORDS runs the rows with those words, as in writes:judged")
	smoke := flag.Bool("smoke", false, "run everything briefly, to see that it works; the figures mean nothing")
	save := flag.Bool("save", false, "replace results.md and chart.svg")
	dir := flag.String("dir", "", "keep the data under this `folder`, which must be on a real disk (default: the temporary folder)")
	flag.StringVar(&s.binary, "binary", "", "measure this `program` (default: build ../cmd/substrate)")
	flag.StringVar(&s.profiles, "profiles", "", "write each daemon's CPU profile into this `folder`")
	flag.Parse()
	if *smoke {
		brief := pace{1, 50 * time.Millisecond}
		s.short, s.long, s.idle, s.agents, s.records = brief, brief, 100*time.Millisecond, 10, 10_000
	}
	if *save && (*smoke || *only != "") {
		return errors.New("-save is for whole runs")
	}

	chosen, err := choose(*only)
	if err != nil {
		return err
	}
	if s.all, s.serverCores, s.clientCores, err = proc.Split(); err != nil {
		return err
	}
	if s.scratch, err = os.MkdirTemp(*dir, "substrate-bench"); err != nil {
		return err
	}
	defer os.RemoveAll(s.scratch)
	if err := s.build(); err != nil {
		return err
	}
	started := time.Now()
	for _, part := range parts {
		rows, wanted := chosen[part.name]
		if !wanted && *only != "" {
			continue
		}
		s.rows = rows
		fmt.Fprintf(os.Stderr, "%4.0fs %s\n", time.Since(started).Seconds(), part.name)
		if err := errors.Join(proc.Pin(s.all), part.run(s)); err != nil {
			return fmt.Errorf("%s: %w", part.name, err)
		}
	}
	if len(s.report.comparisons)+len(s.report.figures) == 0 {
		return errors.New("nothing was measured; results.md has the rows' names")
	}

	results := s.report.markdown(fmt.Sprintf("`go run . -save` on %s, on %s. It took %.0f s.",
		started.Format(time.DateOnly), proc.Hardware(s.all), time.Since(started).Seconds()))
	fmt.Print(results)
	if !*save {
		return nil
	}
	return errors.Join(os.WriteFile("results.md", []byte(results), 0o644), os.WriteFile("chart.svg", []byte(s.report.chart()), 0o644))
}

// choose reads -only, and returns for each part that it names the words of the rows wanted.
func choose(only string) (map[string][]string, error) {
	chosen := map[string][]string{}
	for item := range strings.FieldsFuncSeq(only, func(r rune) bool { return r == ',' }) {
		name, words, _ := strings.Cut(item, ":")
		if !slices.ContainsFunc(parts, func(p part) bool { return p.name == name }) {
			return nil, fmt.Errorf("-only: there is no part %q; README.md lists them", name)
		}
		chosen[name] = append(chosen[name], words)
	}
	return chosen, nil
}

// wants reports whether -only asks for a row of the running part: whether its name has every word of one choice.
func (s *suite) wants(row string) bool {
	lacks := func(word string) bool { return !strings.Contains(strings.ToLower(row), strings.ToLower(word)) }
	matches := func(words string) bool { return !slices.ContainsFunc(strings.Fields(words), lacks) }
	return s.rows == nil || slices.ContainsFunc(s.rows, matches)
}

// build makes the binary as a release does.
func (s *suite) build() error {
	if s.binary != "" {
		return nil
	}
	s.binary = filepath.Join(s.scratch, "substrate")
	build := exec.Command("go", "build", "-C", "..", "-ldflags=-s -w", "-o", s.binary, "./cmd/substrate")
	build.Env, build.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	return build.Run()
}

// alternate measures each contender once a round, so that a slow spell of the machine falls on all alike.
func (p pace) alternate(contenders ...func() error) error {
	for round := range p.rounds {
		for i := range contenders {
			if err := contenders[(round+i)%len(contenders)](); err != nil {
				return err
			}
		}
	}
	return nil
}
