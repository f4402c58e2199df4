package main

import (
	"errors"
	"io/fs"
	"os"
	"testing"
)

func TestRealFallsAreToldFromHarderMaterial(t *testing.T) {
	s, err := readSchool("../../../shared/data/school/answers.tsv")
	if errors.Is(err, fs.ErrNotExist) && os.Getenv("CI") != "true" {
		t.Skip("it needs ../shared/data/school")
	}
	if err != nil {
		t.Fatal(err)
	}
	withOthers, alone := s.tryAll(7)
	if w := withOthers.worse; *w[0].Share() > 0.06 || *w[1].Share() > 0.05 || *w[2].Share() < 0.4 {
		t.Errorf("with other children's answers: %+v", w)
	}
	if w := alone.worse; *w[0].Share() > 0.05 || *w[1].Share() > 0.1 || *w[2].Share() < 0.1 {
		t.Errorf("alone: %+v", w)
	}
}
