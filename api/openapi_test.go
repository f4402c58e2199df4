package api

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/teachclaw/substrate/api/auth"
	"github.com/teachclaw/substrate/api/client"
	"github.com/teachclaw/substrate/api/intake"
	"github.com/teachclaw/substrate/api/intake/source"
	"github.com/teachclaw/substrate/compose"
	"github.com/teachclaw/substrate/compose/report"
	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/audit"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
	"github.com/teachclaw/substrate/score/backtest"
	"github.com/teachclaw/substrate/score/incident"
	"github.com/teachclaw/substrate/score/judge"
	"github.com/teachclaw/substrate/score/stat"
)

func (s *stand) openAPI() *openapi3.T {
	s.t.Helper()
	document, err := openapi3.NewLoader().LoadFromData([]byte(s.expect(auth.Parent, "GET /openapi.json", "", 200)))
	if err == nil {
		err = document.Validate(s.t.Context())
	}
	if err != nil {
		s.t.Fatal(err)
	}
	return document
}

func TestOpenAPIHasEveryRouteWithItsRoles(t *testing.T) {
	s := newStand(t)
	documented, served := map[string][]string{}, map[string][]string{}
	for path, item := range s.openAPI().Paths.Map() {
		for method, operation := range item.Operations() {
			roles := strings.Fields(strings.Trim(fmt.Sprint(operation.Extensions["x-roles"]), "[]"))
			if operation.Security != nil && len(*operation.Security) == 0 {
				roles = []string{"anyone"}
			}
			documented[method+" "+path] = roles
		}
	}
	for _, route := range s.routes() {
		name := route.Method + " " + route.Path
		roles := strings.Fields(mayUse[name])
		switch {
		case name == "POST /ui/{page:*}":
			roles = []string{"admin"} // with a form's token, which the table's requests lack
		case slices.Contains(roles, "not-admin"):
			roles = roles[1:]
		case !slices.Contains(roles, "anyone"):
			roles = append(roles, "admin")
		}
		served[strings.Replace(name, ":*}", "}", 1)] = roles
	}
	if diff := cmp.Diff(documented, served, cmpopts.SortSlices(strings.Compare)); diff != "" {
		t.Errorf("openapi.yaml (-) differs from the routes (+):\n%s", diff)
	}
}

func TestOpenAPIEventsAreTheLedgers(t *testing.T) {
	type field struct {
		Required bool
		Choices  []string
	}
	documented, taken := map[string]field{}, map[string]field{}
	var add func(prefix string, schema *openapi3.Schema)
	add = func(prefix string, schema *openapi3.Schema) {
		for name, p := range schema.Properties {
			if add(prefix+name+".", p.Value); len(p.Value.Properties) > 0 {
				continue
			}
			f := field{Required: slices.Contains(schema.Required, name)}
			for _, choice := range p.Value.Enum {
				if name != "type" {
					f.Choices = append(f.Choices, choice.(string))
				}
			}
			documented[prefix+name] = f
		}
	}
	for _, one := range newStand(t).openAPI().Components.Schemas["Event"].Value.OneOf {
		add(fmt.Sprint(one.Value.Properties["type"].Value.Enum[0], "."), one.Value)
	}
	for _, kind := range event.Types() {
		for _, f := range event.Fields(kind) {
			taken[string(kind)+"."+f.Name] = field{f.Required, f.Choices}
		}
	}
	if diff := cmp.Diff(documented, taken); diff != "" {
		t.Errorf("openapi.yaml (-) differs from package event (+):\n%s", diff)
	}
}

// Real answers leave out the fields that are rare, so these schemas are also held against their types.
func TestOpenAPISchemasHaveTheFieldsOfTheirTypes(t *testing.T) {
	schemas := newStand(t).openAPI().Components.Schemas
	for name, value := range map[string]any{
		"Stored": ledger.Result{}, "Synced": score.SyncResult{}, "History": score.Page[score.Day]{}, "Usage": score.Usage{},
		"Writer": event.Writer{}, "Review": compose.Review{}, "FamilyReport": report.Report{}, "Comparison": stat.Comparison{},
		"Queue": backtest.Queue{}, "BlindLabel": backtest.Label{}, "Labelled": backtest.Receipt{}, "Calibration": backtest.Report{},
		"Inclusion": audit.Inclusion{}, "Consistency": audit.Consistency{}, "ErasureReceipt": client.Erasure{},
		"Check": judge.CheckResult{}, "Incident": incident.Incident{},
		"Source": source.Status{}, "LangfuseScore": intake.Score{}, "Ingested": ingested{},
		"Scoreboard": struct {
			score.Board
			Text string `json:"text"`
		}{},
	} {
		checkFields(t, name, schemas[name].Value, reflect.TypeOf(value))
	}
}

func checkFields(t *testing.T, place string, schema *openapi3.Schema, typ reflect.Type) {
	switch kind := typ.Kind(); {
	case kind == reflect.Pointer:
		checkFields(t, place, schema, typ.Elem())
	case kind == reflect.Map:
		checkFields(t, place, schema.AdditionalProperties.Schema.Value, typ.Elem())
	case kind == reflect.Slice && schema.Items != nil:
		checkFields(t, place, schema.Items.Value, typ.Elem())
	case kind == reflect.Struct && typ != reflect.TypeFor[time.Time]():
		unseen := maps.Clone(schema.Properties)
		for name, field := range jsonFields(typ) {
			if delete(unseen, name); schema.Properties[name] == nil {
				t.Errorf("openapi.yaml lacks %s.%s", place, name)
			} else {
				checkFields(t, place+"."+name, schema.Properties[name].Value, field)
			}
		}
		for name := range unseen {
			t.Errorf("openapi.yaml has %s.%s, which %v lacks", place, name, typ)
		}
	}
}

func jsonFields(typ reflect.Type) map[string]reflect.Type {
	if typ.Kind() == reflect.Pointer {
		typ = typ.Elem()
	}
	fields := map[string]reflect.Type{}
	for f := range typ.Fields() {
		if name, _, _ := strings.Cut(f.Tag.Get("json"), ","); f.Anonymous {
			maps.Copy(fields, jsonFields(f.Type))
		} else if name != "" && name != "-" {
			fields[name] = f.Type
		}
	}
	return fields
}
