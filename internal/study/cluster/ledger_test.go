package cluster

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// firstLedger is as the first release writes it. Every later one must read it.
const firstLedger = `{"format":"wattmark.cluster/1","id":"abcde23456","context":"lab","namespace":"energy","folder":"study-abcde23456",` +
	`"batches":[{"number":1,"tasks":[0,2],"accepted":true,"stopped":{"2":"cancelled"}},{"number":2,"tasks":[3],"accepted":false}]}`

func studyWith(t *testing.T, ledger string) (dir, path string) {
	dir = t.TempDir()
	path = filepath.Join(dir, ownFolder, ledgerFile)
	testbench.Must(t, os.Mkdir(filepath.Dir(path), 0o755))
	testbench.Must(t, os.WriteFile(path, []byte(ledger), 0o644))
	return dir, path
}

func TestTheFirstLedgerFormatIsRead(t *testing.T) {
	dir, _ := studyWith(t, firstLedger)
	l, err := readLedger(dir)
	testbench.Must(t, err)
	got := fmt.Sprint(l.Context, "/", l.Namespace, "/", l.Folder, " ", l.name(l.Batches[1]), " ", l.states(func(*batch, int) State { return State{} }))
	if want := "lab/energy/study-abcde23456 wattmark-abcde23456-2 map[0:{ended the scheduler no longer lists it} 2:{ended cancelled}]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestALedgerOfAnotherFormatIsRefusedAndKept(t *testing.T) {
	t.Setenv("PATH", t.TempDir()) // no scheduler is to be asked
	for text, want := range map[string]string{
		`{"batches":{"shape":"changed"},"format":"wattmark.cluster/2"}`:       "use a newer wattmark",
		strings.Replace(firstLedger, `"format":"wattmark.cluster/1",`, "", 1): "is damaged",
	} {
		dir, path := studyWith(t, text)
		slurm, pods := New(spec.Cluster{Slurm: &spec.Slurm{}}, dir, ""), New(spec.Cluster{Kubernetes: &spec.Kubernetes{}}, dir, "")
		tasks := []Task{{Dir: "a"}}
		_, slurmStatus := slurm.Status(t.Context())
		_, podsStatus := pods.Status(t.Context())
		for i, err := range []error{slurmStatus, podsStatus, slurm.Cancel(t.Context()), pods.Cancel(t.Context()), pods.Submit(t.Context(), tasks), pods.Collect(t.Context(), tasks)} {
			if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), path) {
				t.Errorf("call %d on %s: got %v, want %q", i, text, err, want)
			}
		}
		if kept, _ := os.ReadFile(path); string(kept) != text {
			t.Errorf("%s became %s", text, kept)
		}
	}
}
