package main

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"io/fs"
	"reflect"
	"regexp"
	"strings"
)

// documents is what wattmark prints or stores besides result.json, each with its Go type.
var documents = []struct{ title, goType, about string }{
	{"Request table", "store.RequestRow", "`requests.parquet`, `warmup.parquet` and `export DIR requests`. Times are seconds from `window.start`."},
	{"Power table", "store.PowerRow", "`timeseries.parquet` and `export DIR power`. There is a row for each change, and one every 250 ms without a change; an import keeps every row."},
	{"Replies", "quality.Reply", "A line of `replies.jsonl`, and of what a scoring command reads, in the format `wattmark.replies/1`."},
	{"Scores", "result.Quality", "`scores.json`, in the format `wattmark.scores/1`. `marks.json` (`wattmark.marks/1`) has each question's mark, under `by_score`."},
	{"Study", "aggregate.Study", "`study.json`, in the format `wattmark.study/1`."},
	{"Study plan", "aggregate.StudyPlan", "`study plan --json`, in the format `wattmark.study-plan/1`."},
	{"Dry run", "experiment.Preview", "`run --dry-run --json` of one experiment, in the format `wattmark.plan/1`."},
	{"Tuning", "aggregate.Tuning", "`tune.json` and `tune --json`, in the format `wattmark.tune/1`."},
	{"Comparison", "aggregate.Comparison", "`compare --json`, in the format `wattmark.compare/1`."},
	{"Check", "aggregate.Check", "`check --json`, in the format `wattmark.check/1`."},
	{"Bill", "bill.Bill", "`bill --json`, in the format `wattmark.bill/1`."},
	{"Receipt", "proxy.receipt", "The proxy's `/wattmark/requests/ID`, in the format `wattmark.receipt/1`."},
	{"Proxy status", "service.status", "`/wattmark/status` of `proxy` and `watch`, in the format `wattmark.proxy-status/1`."},
	{"Estimate", "loads.Answer", "`estimate --json` and the proxy's `/wattmark/estimate`, in the format `wattmark.estimate/1`."},
	{"Capacity", "capacity.Plan", "`capacity --json`, in the format `wattmark.capacity/1`."},
	{"Recording", "record.Outcome", "`record --json`, in the format `wattmark.recording/1`."},
	{"Idle power", "record.IdleOutcome", "`idle --json`, in the format `wattmark.idle/1`."},
	{"Doctor", "doctor.Report", "`doctor --json`, in the format `wattmark.doctor/1`."},
}

// valuesOfType has the types whose fields are not listed: Go's own, and those that another page describes.
var valuesOfType = map[string]string{
	"bool": "boolean", "string": "string", "int": "integer", "int64": "integer", "float64": "number", "any": "any value",
	"time.Time": "date and time", "json.RawMessage": "object",
	"figures.Figure":   "[figure](result.md#figure)",
	"result.Footprint": "[footprint](result.md#footprint)",
	"stats.Summary":    "[stats](result.md#stats)",
	"sensor.Basis":     "[basis](result.md#basis)",
	"sensor.Kind":      "[kind](result.md#kind)",
	"notice.Notice":    "[notice](notices.md)",
	"notice.List":      "array of [notice](notices.md)",
	"spec.Experiment":  "object",
}

func writeFormats(out *markdown, root fs.FS) error {
	files, err := parseSource(root, "internal")
	if err != nil {
		return err
	}
	declared := declaredTypes(files)
	out.paragraph("Later versions may add keys and columns. [Fields of result.json](result.md) describes the figures that these repeat.")
	for _, document := range documents {
		walk := fieldWalk{declared: declared, listedAt: map[string]string{}}
		pkg, name, _ := strings.Cut(document.goType, ".")
		if _, err := walk.describe("", pkg, ast.NewIdent(name)); err != nil {
			return err
		}
		out.heading(2, document.title)
		out.paragraph(document.about)
		out.table([]string{"Field", "Values", "Meaning"}, walk.rows)
	}
	return nil
}

// declaredTypes gives each type's definition, by a name such as result.Study.
func declaredTypes(files []*ast.File) map[string]ast.Expr {
	declared := map[string]ast.Expr{}
	for _, file := range files {
		for _, declaration := range declarations(file, token.TYPE) {
			for _, spec := range declaration.Specs {
				named := spec.(*ast.TypeSpec)
				declared[file.Name.Name+"."+named.Name.Name] = named.Type
			}
		}
	}
	return declared
}

// A fieldWalk lists the fields of one document, as encoding/json writes them.
type fieldWalk struct {
	declared map[string]ast.Expr
	listedAt map[string]string // the key under which each struct's fields already stand
	rows     [][]string
}

// describe says which values a type of the package pkg has, and adds a row for each field in it.
func (w *fieldWalk) describe(key, pkg string, goType ast.Expr) (string, error) {
	switch t := goType.(type) {
	case *ast.StarExpr:
		return w.describe(key, pkg, t.X)
	case *ast.ArrayType:
		values, err := w.describe(key+"[]", pkg, t.Elt)
		return "array of " + values, err
	case *ast.MapType:
		values, err := w.describe(key+".NAME", pkg, t.Value)
		return "map of " + values, err
	case *ast.StructType:
		return "object", w.addFields(key, pkg, t.Fields.List)
	}
	name := types.ExprString(goType)
	if _, ours := w.declared[pkg+"."+name]; ours {
		name = pkg + "." + name
	}
	return w.describeNamed(key, name)
}

func (w *fieldWalk) describeNamed(key, name string) (string, error) {
	if values, ok := valuesOfType[name]; ok {
		return values, nil
	}
	if earlier, ok := w.listedAt[name]; ok {
		return "object, as " + code(earlier), nil
	}
	definition, ok := w.declared[name]
	if !ok {
		return "", fmt.Errorf("the type %s is not declared; correct documents or valuesOfType in internal/reference/formats.go", name)
	}
	if _, isStruct := definition.(*ast.StructType); isStruct {
		w.listedAt[name] = key
	}
	pkg, _, _ := strings.Cut(name, ".")
	return w.describe(key, pkg, definition)
}

func (w *fieldWalk) addFields(parent, pkg string, fields []*ast.Field) error {
	for _, field := range fields {
		name := jsonName(field)
		var err error
		switch {
		case name != "":
			err = w.addField(childKey(parent, name), pkg, field, meaning(field, fields))
		case field.Names == nil && field.Tag == nil: // embedded
			_, err = w.describe(parent, pkg, field.Type)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *fieldWalk) addField(key, pkg string, field *ast.Field, meaning string) error {
	row := []string{code(key), "", meaning}
	w.rows = append(w.rows, row) // before the rows of the fields inside it
	values, err := w.describe(key, pkg, field.Type)
	row[1] = values
	return err
}

// jsonName is empty for a field that is not written.
func jsonName(field *ast.Field) string {
	if field.Tag == nil {
		return ""
	}
	tag := reflect.StructTag(strings.Trim(field.Tag.Value, "`"))
	name, _, _ := strings.Cut(tag.Get("json"), ",")
	if name == "-" {
		return ""
	}
	return name
}

var word = regexp.MustCompile(`\w+`)

// meaning is a field's comment, with JSON's names in place of Go's.
func meaning(field *ast.Field, siblings []*ast.Field) string {
	inJSON := map[string]string{"nil": "null"}
	for _, sibling := range siblings {
		if sibling.Names != nil && jsonName(sibling) != "" {
			inJSON[sibling.Names[0].Name] = code(jsonName(sibling))
		}
	}
	translate := func(w string) string { return cmp.Or(inJSON[w], w) }
	return word.ReplaceAllStringFunc(field.Doc.Text()+field.Comment.Text(), translate)
}
