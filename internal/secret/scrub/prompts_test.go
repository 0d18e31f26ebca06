package scrub

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"
)

func fieldsOf(t *testing.T, text string) (fields map[string]any) {
	err := json.Unmarshal([]byte(text), &fields)
	if err != nil {
		t.Fatal(err)
	}
	return fields
}

func TestPromptsInFieldsAreHiddenButToldApart(t *testing.T) {
	for _, form := range []string{
		`{"system":"%s"}`, `{"suffix":"%s"}`, `{"negative_prompt":"%s"}`, `{"systemInstruction":{"parts":["%s"]}}`,
		`{"documents":[{"title":"%s"}]}`, `{"messages":[{"role":"user","content":"%s"}]}`,
		`{"tools":[{"function":{"description":"%s"}}]}`, `{"options":{"persona":"You work on %s"}}`,
	} {
		stored := fmt.Sprint(WithoutPrompts(fieldsOf(t, fmt.Sprintf(form, "Bluebird"))))
		if strings.Contains(stored, "Bluebird") {
			t.Errorf("%s: stored %s", form, stored)
		}
		other := fmt.Sprint(WithoutPrompts(fieldsOf(t, fmt.Sprintf(form, "Redstart"))))
		if stored == other {
			t.Errorf("%s: two texts are both %s", form, stored)
		}
	}
}

func TestSettingsAreNotTakenForPrompts(t *testing.T) {
	fields := fieldsOf(t, `{"stop":["\n\n","User: "],"cache_prompt":false,"input_type":"query","reasoning":{"effort":"low"},"suffix":null}`)
	got := WithoutPrompts(fields)
	if !reflect.DeepEqual(got, fields) {
		t.Errorf("got %v", got)
	}
}
