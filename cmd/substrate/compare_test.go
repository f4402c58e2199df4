package main

import (
	"slices"
	"testing"

	"github.com/teachclaw/substrate/score/stat"
)

func TestAWarningThatDimensionsShareIsGivenOnce(t *testing.T) {
	var table groupTable
	for _, warning := range []string{"Too few.", "Too few. Look at them.", "Too few.", ""} {
		table.add("", "", stat.Group{By: stat.Model, Value: "m", Warning: warning})
	}
	if want := []string{`Warning for model "m": Too few. Look at them.`}; !slices.Equal(table.warnings, want) {
		t.Errorf("got %q", table.warnings)
	}
}
