// Package proc starts servers as processes and reads what they use. It needs Linux.
package proc

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/teachclaw/substrate/bench/internal/load"
)

// Cores is a list of CPUs in taskset's form.
type Cores string

// Split returns all the cores that this process may use, and their two halves.
// It must be called before [Pin].
func Split() (all, first, second Cores, err error) {
	status, err := os.ReadFile("/proc/self/status")
	if err != nil {
		return "", "", "", err
	}
	var cpus []string
	for stretch := range strings.SplitSeq(field(status, "Cpus_allowed_list:"), ",") {
		from, to, isRange := strings.Cut(stretch, "-")
		low, _ := strconv.Atoi(from)
		high, _ := strconv.Atoi(to)
		for cpu := low; cpu == low || isRange && cpu <= high; cpu++ {
			cpus = append(cpus, strconv.Itoa(cpu))
		}
	}
	join := func(list []string) Cores { return Cores(strings.Join(list, ",")) }
	return join(cpus), join(cpus[:(len(cpus)+1)/2]), join(cpus[len(cpus)/2:]), nil
}

// Count returns how many cores there are.
func (c Cores) Count() int { return strings.Count(string(c), ",") + 1 }

// Pin holds this process to some cores.
func Pin(cores Cores) error {
	runtime.GOMAXPROCS(cores.Count())
	if output, err := exec.Command("taskset", "--all-tasks", "--pid", "--cpu-list", string(cores), strconv.Itoa(os.Getpid())).CombinedOutput(); err != nil {
		return fmt.Errorf("taskset: %w: %s", err, output)
	}
	return nil
}

// FreeAddress returns a loopback address that nothing listens on.
func FreeAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

// A Server is a running process.
type Server struct {
	Address string
	Ready   time.Duration // from its start to its first 200
	cmd     *exec.Cmd
	output  bytes.Buffer
	exited  chan error
}

// Start runs a program on some cores, and waits until it answers the request probe at address.
func Start(cores Cores, address string, probe []byte, program string, args ...string) (*Server, error) {
	s := &Server{Address: address, exited: make(chan error, 1)}
	s.cmd = exec.Command("taskset", append([]string{"--cpu-list", string(cores), program}, args...)...)
	s.cmd.Stderr = &s.output
	started := time.Now()
	if err := s.cmd.Start(); err != nil {
		return nil, err
	}
	go func() { s.exited <- s.cmd.Wait() }()
	for time.Since(started) < 2*time.Minute {
		if conn, err := load.Dial(address); err == nil {
			err = errors.Join(conn.Do(probe), conn.Close())
			if s.Ready = time.Since(started); err != nil {
				return nil, errors.Join(err, s.Stop())
			}
			return s, nil
		}
		select {
		case err := <-s.exited:
			return nil, fmt.Errorf("%s exited: %w\n%s", program, err, &s.output)
		case <-time.After(time.Millisecond):
		}
	}
	return nil, errors.Join(fmt.Errorf("%s never became ready", program), s.Stop())
}

// Stop shuts the process down and waits for it. It may be called again.
func (s *Server) Stop() error {
	if s.cmd.Process.Signal(syscall.SIGTERM) != nil {
		return nil // It has ended.
	}
	if err := <-s.exited; err != nil && s.cmd.ProcessState.Exited() {
		return fmt.Errorf("%w\n%s", err, &s.output)
	}
	return nil
}

// Memory returns one of the kernel's figures for the process, such as VmRSS or RssAnon, in MiB.
func (s *Server) Memory(name string) (float64, error) { return Memory(s.cmd.Process.Pid, name) }

// Memory is [Server.Memory] for any process.
func Memory(pid int, name string) (float64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return 0, err
	}
	kib, err := strconv.ParseFloat(field(status, name+":"), 64)
	return kib / 1024, err
}

// CPU returns the time that the process's threads have run.
func (s *Server) CPU() (total time.Duration, err error) {
	threads, err := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", s.cmd.Process.Pid))
	if err != nil || len(threads) == 0 {
		return 0, errors.Join(errors.New("this kernel gives no schedstat"), err)
	}
	for _, path := range threads {
		if content, err := os.ReadFile(path); err == nil { // A thread may have ended.
			nanoseconds, _ := strconv.ParseInt(field(content, ""), 10, 64)
			total += time.Duration(nanoseconds)
		}
	}
	return total, nil
}

// DiskUse returns the bytes that a directory takes. Badger's logs are sparse, so it counts blocks.
func DiskUse(dir string) (total int64, err error) {
	err = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		var stat syscall.Stat_t
		if syscall.Lstat(path, &stat) == nil {
			total += stat.Blocks * 512
		}
		return err
	})
	return total, err
}

// Hardware describes the machine.
func Hardware(all Cores) string {
	info, _ := os.ReadFile("/proc/cpuinfo")
	_, model, _ := strings.Cut(string(info), "model name")
	model, _, _ = strings.Cut(strings.TrimLeft(model, "\t :"), "\n")
	return fmt.Sprintf("%d cores of %s, %s/%s, %s", all.Count(), model, runtime.GOOS, runtime.GOARCH, runtime.Version())
}

// field returns the word after a label.
func field(text []byte, label string) string {
	if _, rest, found := bytes.Cut(text, []byte(label)); found {
		for word := range bytes.FieldsSeq(rest) {
			return string(word)
		}
	}
	return ""
}
