package rulebook

import "testing"

// The daemon trusts the built-in patterns, so here they are checked as a team's would be.
func TestBuiltInPatternsAreSound(t *testing.T) {
	files, err := builtInFiles()
	if err != nil {
		t.Fatal(err)
	}
	for i := range files {
		files[i].builtIn = false
	}
	if _, err := Load(files...); err != nil {
		t.Fatal(err)
	}
}
