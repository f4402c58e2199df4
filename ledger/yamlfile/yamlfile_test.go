package yamlfile

import (
	"io/fs"
	"reflect"
	"strings"
	"testing"
	"time"
)

type Inlined struct {
	Values map[string]string `yaml:"values"`
}

type settings struct {
	Name         string         `yaml:"name"`
	Instructions string         `yaml:"instructions"`
	List         []string       `yaml:"list"`
	Count        int            `yaml:"count"`
	Share        *float64       `yaml:"share"`
	On           bool           `yaml:"on"`
	Mode         fs.FileMode    `yaml:"mode"`
	Wait         time.Duration  `yaml:"wait"`
	Extra        map[string]any `yaml:"extra"`
	Inlined      `yaml:",inline"`
}

func TestTextStaysAsTyped(t *testing.T) {
	for text := range strings.SplitSeq("007|3.10|No|True|0123|0x1F|1e3|1.5e3|1_000|+86|-0|.5|.inf|.NaN|2026-05-11|12:30|0o17|"+
		"12345678901234567890123|C#|a#1|Tom & Jerry|小禾", "|") {
		content := strings.ReplaceAll("name: X\nlist:\n- X\nvalues:\n  X: X  # why\n", "X", text)
		var got settings
		want := settings{Name: text, List: []string{text}, Inlined: Inlined{Values: map[string]string{text: text}}}
		if err := Decode("f", []byte(content), &got); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", text, got, err)
		}
		var texts Texts
		if err := Decode("f", []byte("child: {grade: "+text+"}"), &texts); err != nil || !reflect.DeepEqual(texts, Texts{"child": map[string]any{"grade": text}}) {
			t.Errorf("%s: got %#v, %v", text, texts, err)
		}
	}
}

func TestWhatIsUnambiguousIsRead(t *testing.T) {
	for content, want := range map[string]settings{
		"":                   {},
		"# only this\n---\n": {},
		"\ufeff%YAML 1.2\n---\nname: a\n...\n---\n":                    {Name: "a"},
		"name: Pip # the tutor\r\ninstructions: Be kind  # always\r\n": {Name: "Pip", Instructions: "Be kind"},
		"name: 'null' #x\ninstructions: |\n  the #1\n  ---\n":          {Name: "null", Instructions: "the #1\n---\n"},
		"instructions: a\n#name: b\nname:\n#list: c":                   {Instructions: "a"},
		`{"name": null, "instructions": "#1", "mode": 416}`:            {Instructions: "#1", Mode: 0o640},
		"count: &n 10\nname: *n\ninstructions: !!str 010\nlist: null":  {Count: 10, Name: "10", Instructions: "010"},
		"mode: 0640 #x\nshare: 1\non: true\nwait: 1m":                  {Mode: 0o640, Share: new(1.0), On: true, Wait: time.Minute},
		"extra: {think: false, top: 0.5, stop: null}":                  {Extra: map[string]any{"think": false, "top": 0.5, "stop": nil}},
		"values: {null: a, ~: b, 1: c, 01: d}":                         {Inlined: Inlined{Values: map[string]string{"null": "a", "~": "b", "1": "c", "01": "d"}}},
	} {
		var got settings
		if err := Decode("f", []byte(content), &got); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %+v, %v", content, got, err)
		}
	}
}

var refused = map[string]string{
	"instructions: You are the #1 tutor":          "f:1: YAML drops",
	"# a\r\n# b\r\nname: hunter2 #x\r\n":          "f:3: YAML drops",
	"instructions: Press # to go on":              "f:1: YAML drops",
	"instructions: You are\n  the #1 tutor":       "f:2: YAML drops",
	"instructions: You are the\n  #1 tutor":       "f:2: YAML drops",
	"list:\n- you are # 1":                        "f:2: YAML drops",
	"name: #1 tutor\ncount: 1":                    "f:1: YAML drops",
	"name: null":                                  "f:1: YAML reads null as no value",
	"list: [a, ~]":                                "f:1: YAML reads ~ as no value",
	"name: a\n'name': b":                          `f:2: "name" is given twice, first on line 1`,
	`{"values": {"a": "b", "a": "c"}}`:            `f:1: "a" is given twice`,
	"name: a\n---\ncount: 1":                      "f:2: --- begins a second document",
	"name: a\n...\ncount: 1":                      "f:2: ... begins a second document",
	"name: !hunter2":                              "f:1: a value that begins with ! needs quotes",
	"name: &hunter2 tutor":                        "f:1: a value that begins with & needs quotes",
	"name: *hunter2":                              "f:1: a value that begins with * needs quotes",
	"count: 012":                                  "f:1: write a whole number",
	"count: 1.5":                                  "f:1: write a whole number",
	"share: 010":                                  "f:1: write the number with no leading zero",
	"mode: 440":                                   "f:1: write a file mode in octal",
	"wait: 10":                                    "f:1: write a duration with its unit",
	"name:\u00a0a\ncount: 1":                      "f:1: no-break space",
	"count: 1\nname：小禾":                           "f:2: full-width colon",
	"nome: a":                                     `f:1: unknown field "nome"`,
	"name: a\ninstructions: \xb1\xf0":             "f:2: the file is not UTF-8",
	"name: a\ninstructions: Say this: well done.": "f:2: put quotes around text",
}

func TestWhatIsAmbiguousIsRefusedWithItsLine(t *testing.T) {
	for content, want := range refused {
		place, advice, _ := strings.Cut(want, " ")
		err := Decode("f", []byte(content), new(settings))
		if err == nil || !strings.HasPrefix(err.Error(), place) || !strings.Contains(err.Error(), advice) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v, want %s", content, err, want)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for content := range refused {
		f.Add(content)
	}
	f.Fuzz(func(t *testing.T, content string) {
		for _, into := range []any{new(settings), new(Texts)} {
			if err := Decode("f", []byte(content), into); err != nil && !strings.HasPrefix(err.Error(), "f:") {
				t.Errorf("the error names no file: %v", err)
			}
		}
	})
}
