package redfish

import (
	"bytes"
	"encoding/json"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

// publications is a checkout of DMTF's Redfish-Publications. No package holds one, so CI has none.
func publications(t *testing.T) string {
	dir := os.Getenv("WATTMARK_TEST_REDFISH")
	if dir == "" {
		t.Skip("WATTMARK_TEST_REDFISH does not name a checkout of DMTF's Redfish-Publications")
	}
	return dir
}

var (
	otherSchema = regexp.MustCompile(`"\$ref": "http[^"]*"`)
	ofValues    = regexp.MustCompile(`/(odata-v4|Resource|PhysicalContext)\.|Sensor\w*Excerpt`)
)

// A schemaFolder loads DMTF's schemas by their addresses.
type schemaFolder string

func (dir schemaFolder) Load(address string) (any, error) {
	text, err := os.ReadFile(filepath.Join(string(dir), path.Base(address)))
	if err != nil {
		return nil, err
	}
	// Followed to their ends, the links of a chassis lead to thousands of schemas.
	text = otherSchema.ReplaceAllFunc(text, func(reference []byte) []byte {
		if ofValues.Match(reference) {
			return reference
		}
		return []byte(`"$ref": "http://redfish.dmtf.org/schemas/v1/odata-v4.json#/definitions/idRef"`)
	})
	schema, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if fields, ok := schema.(object); ok {
		delete(fields, "$schema") // DMTF's own, which only adds annotations to draft 7
	}
	return schema, err
}

func TestTheStandInFollowsDMTFsSchemas(t *testing.T) {
	compiler := jsonschema.NewCompiler()
	compiler.DefaultDraft(jsonschema.Draft7)
	compiler.UseLoader(schemaFolder(filepath.Join(publications(t), "json-schema")))
	check := func(resource object) error {
		kind := resource["@odata.type"].(string)
		schema, err := compiler.Compile("http://redfish.dmtf.org/schemas/v1/" + kind[1:strings.LastIndex(kind, ".")] + ".json")
		testbench.Must(t, err)
		text, err := json.Marshal(resource)
		testbench.Must(t, err)
		decoded, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
		testbench.Must(t, err)
		return schema.Validate(decoded)
	}
	for name, l := range layouts() {
		for at, resource := range serviceOf(l.boxes...) {
			if err := check(resource); err != nil {
				t.Errorf("%s: %s: %v", name, at, err)
			}
		}
	}
	if check(serviceOf(server("many"))[chassisPath+"1/EnvironmentMetrics"]) == nil {
		t.Error("the schema lets a reading be text")
	}
}

func TestDMTFsMockups(t *testing.T) {
	mockups := filepath.Join(publications(t), "mockups")
	for name, want := range map[string]string{
		"rackmount1":           "1U: 374 W",
		"tower":                "Tower: 974 W",
		"catfish":              "1: 224 W",
		"localstorage":         "1U: 344 W",
		"liquid-cooled-server": "1U: 374 W",
		"smartnic":             "1U: 374 W",
		"nvmeof-jbof":          "1: 1795 W",
		"bladed":               "no power for the whole machine",
		"compose-action":       "8 chassis give power",
		"telemetry":            "4 chassis give power",
	} {
		mockup := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			http.ServeFile(w, r, filepath.Join(mockups, "public-"+name, strings.TrimPrefix(r.URL.Path, Root), "index.json"))
		})
		t.Run(name, func(t *testing.T) {
			expect(t, outcome(t, "https://bmc"+Root, testbench.InProcess{Handler: mockup}, nil), want)
		})
	}
}
