package remote

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/teachclaw/substrate/ledger/charset"
)

const maxSecretBytes = 64 << 10

// ReadSecret returns the secret in a file, without what an editor may have put around it.
// An empty file is an error. No error repeats any of the content.
func ReadSecret(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(charset.NewReader(file), maxSecretBytes+1))
	secret := strings.TrimSpace(string(content))
	switch {
	case err != nil:
		return "", err
	case len(content) > maxSecretBytes:
		return "", fmt.Errorf("%s is larger than %d KiB, so it is not a secret's file", path, maxSecretBytes>>10)
	case secret == "":
		return "", fmt.Errorf("%s is empty", path)
	}
	return secret, nil
}

// SecretSetting returns the setting of that name, which is either value or
// in the file at path, as its twin NAME_file gives it. Both may be empty.
func SecretSetting(name, value, path string) (string, error) {
	if path == "" {
		return value, nil
	}
	if value != "" {
		return "", fmt.Errorf("give %s or %[1]s_file, not both", name)
	}
	secret, err := ReadSecret(path)
	if err != nil {
		return "", fmt.Errorf("%s_file: %w", name, err)
	}
	return secret, nil
}
