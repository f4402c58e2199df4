package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"

	"github.com/teachclaw/substrate/ledger/charset"
)

func addOutputFileFlag(cmd *cobra.Command) *string {
	path := cmd.Flags().StringP("output", "o", "", "the `FILE` to write, which only you can read; - is standard output")
	_ = cmd.MarkFlagRequired("output") // The flag is defined above.
	return path
}

// writeWhole replaces a file once write has succeeded, and returns its size. A failure leaves the old one.
func writeWhole(cmd *cobra.Command, path string, write func(io.Writer) error) (size uint64, err error) {
	if path == "-" {
		return 0, write(cmd.OutOrStdout())
	}
	if info, err := os.Stat(path); path == "" || err == nil && !info.Mode().IsRegular() {
		return 0, usagef("cannot write %q: name a regular file, or - for standard output", path)
	}
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithStaticPermissions(0o600))
	if err != nil {
		return 0, fmt.Errorf("cannot write %s: %w", path, errors.Unwrap(err))
	}
	defer func() { _ = file.Cleanup() }()
	if err := write(file); err != nil {
		return 0, err
	}
	info, err := file.Stat()
	if err != nil {
		return 0, err
	}
	return uint64(info.Size()), file.CloseAtomicallyReplace()
}

func explainCutShort(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the daemon's answer was cut short, so it is not kept; the daemon's log says why")
	}
	return err
}

// openInput opens a command's FILE, which is standard input if it is "-", and names it for messages.
// An interrupt ends the reading.
func openInput(cmd *cobra.Command, path string) (file *os.File, name string, err error) {
	file, name = os.Stdin, "standard input"
	if path != "-" {
		info, err := os.Stat(path)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, "", fmt.Errorf("%s: there is no such file", path)
		}
		if err == nil && info.IsDir() {
			return nil, "", fmt.Errorf("%s is a directory; name one file in it", path)
		}
		if file, err = os.Open(path); err != nil {
			return nil, "", err
		}
		name = path
	}
	context.AfterFunc(cmd.Context(), func() { _ = file.Close() })
	return file, name, nil
}

// readPastedFile reads a small file that may have been through an editor or an email.
func readPastedFile(path string) (string, error) {
	const limit = 64 << 10
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(charset.NewReader(file), limit+1))
	if len(content) > limit {
		return "", fmt.Errorf("%s is larger than %d KiB, so it is no key, checkpoint, proof or part of a prompt", path, limit>>10)
	}
	return strings.TrimSpace(strings.ReplaceAll(string(content), "\r\n", "\n")), err
}
