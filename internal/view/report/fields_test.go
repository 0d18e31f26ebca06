package report

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/journal/journalfile"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/meter/store"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// setField gives a field a value, and returns that as an export shows it.
func setField(t *testing.T, field reflect.Value) (shown string) {
	if field.Kind() == reflect.Pointer {
		field.Set(reflect.New(field.Type().Elem()))
		field = field.Elem()
	}
	switch {
	case field.Type() == reflect.TypeFor[time.Duration]():
		field.SetInt(int64(4321500 * time.Millisecond))
		return "4321.5"
	case field.CanInt():
		field.SetInt(4321)
		return "4321"
	case field.CanFloat():
		field.SetFloat(4321.5)
		return "4321.5"
	case field.Kind() == reflect.String:
		field.SetString("a value")
		return "a value"
	case field.Kind() == reflect.Bool:
		field.SetBool(true)
		return "true"
	}
	t.Fatalf("no value is known for a %s", field.Type())
	return ""
}

// stored takes a request the whole way: into a journal on disk, from there into memory, into a
// finished folder, and out of that again.
func stored(t *testing.T, r journal.Request) *result.Run {
	folder, err := store.Create(t.TempDir(), "run", time.Now(), nil)
	testbench.Must(t, err)
	defer folder.Release()
	dir := store.JournalDir(folder.Dir)
	w, err := journalfile.Create(dir, []journal.Record{{Header: &journal.Header{Started: time.Now()}}, {Request: &r}}, nil)
	testbench.Must(t, err)
	testbench.Must(t, w.Close())
	log, err := journalfile.Read(dir)
	testbench.Must(t, err)
	testbench.Must(t, folder.Finish(&result.Run{Log: log, Result: result.Result{Format: result.Format, Status: journal.Complete}}))
	run, err := store.ReadRun(folder.Dir)
	testbench.Must(t, err)
	return run
}

func TestEveryFieldOfARequestIsStoredAndExported(t *testing.T) {
	for field := range reflect.TypeFor[journal.Request]().Fields() {
		t.Run(field.Name, func(t *testing.T) {
			t.Parallel()
			want := journal.Request{Phase: journal.Measured, End: new(time.Second)}
			shown := setField(t, reflect.ValueOf(&want).Elem().FieldByIndex(field.Index))
			run := stored(t, want)
			if want.Phase != journal.Measured {
				run.Log.Requests = run.Log.Unmeasured
			}
			if !run.Log.Requests.Any(func(got journal.Request) bool { return reflect.DeepEqual(got, want) }) {
				t.Error("it did not come back as it was")
			}
			for _, format := range []string{"csv", "jsonl"} {
				exporter, err := ExportAs(format)
				testbench.Must(t, err)
				var out strings.Builder
				testbench.Must(t, exporter(&out, SheetOfRows(store.RequestRows(run)), nil))
				count := strings.Count(out.String(), shown)
				if shown == "true" && want.OK() {
					count-- // that of the column ok
				}
				if count != 1 {
					t.Errorf("%s is %d times in %s", shown, count, &out)
				}
			}
		})
	}
}
