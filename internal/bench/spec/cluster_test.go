package spec_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

func resolveCluster(t *testing.T, kind, text string) (spec.Cluster, error) {
	t.Helper()
	_, s, err := load(t.TempDir(), "task: {model: m}\ncluster: {"+kind+": {"+text+"}}")
	if err != nil {
		return spec.Cluster{}, err
	}
	return *s.Cluster, nil
}

func TestClusterSettingsAreReadAndSurviveStoring(t *testing.T) {
	for _, c := range []struct {
		kind, text string
		want       spec.Cluster
	}{
		{"slurm", `partition: "a,b", account: 42, gpus: 0, time: 1:30:00, memory: 64G, max_parallel: 3, setup: "module load a\nexport HF_TOKEN=$(cat token)",
			sbatch_options: {--mail_type: END, contiguous: true, hold: false, wait-all-nodes: 1}`,
			spec.Cluster{Slurm: &spec.Slurm{
				Allocation: spec.Allocation{GPUs: new(0), Memory: "64G", TimeSeconds: 5400}, Partition: "a,b", Account: "42", MaxParallel: 3,
				Setup: "module load a\nexport HF_TOKEN=$(cat token)", Options: []string{"--mail-type=END", "--contiguous", "--wait-all-nodes=1"},
			}}},
		{"kubernetes", `image: "w:1", claim: c, cpus: 4, hf_token_secret: hub/token, node_selector: {present: true}, tolerations: [a, "b.io/c=d:NoExecute"]`,
			spec.Cluster{Kubernetes: &spec.Kubernetes{
				Allocation: spec.Allocation{CPUs: 4}, Image: "w:1", Program: "wattmark", Claim: "c", GPUResource: "nvidia.com/gpu", HFTokenSecret: "hub", HFTokenKey: "token",
				NodeSelector: map[string]string{"present": "true"}, Tolerations: []spec.Toleration{{Key: "a"}, {Key: "b.io/c", Value: "d", Effect: "NoExecute"}},
			}}},
	} {
		got, err := resolveCluster(t, c.kind, c.text)
		testbench.Must(t, err)
		stored, err := json.Marshal(got)
		testbench.Must(t, err)
		var back spec.Cluster
		if testbench.Must(t, json.Unmarshal(stored, &back)); !reflect.DeepEqual(back, c.want) {
			t.Errorf("%s gave %s", c.text, stored)
		}
	}
}

func TestClusterSettingsAreRefused(t *testing.T) {
	for _, c := range [][3]string{
		{"slurm", `partition: "a\n#SBATCH --hold"`, "one line"},
		{"slurm", `sbatch_options: {comment: "a\nb"}`, "one line"},
		{"slurm", `sbatch_options: {job: a}`, "following its jobs"},
		{"slurm", `sbatch_options: {dependency: singleton}, max_parallel: 1`, "following its jobs"},
		{"slurm", `sbatch_options: {exclude: [a, b]}`, "one value"},
		{"slurm", `setup: export HF_TOKEN=hf_private`, "holds a token"},
		{"slurm", `gpus: 0, gpu_type: a100`, "keep one"},
		{"slurm", `time: soon`, "1:30:00"},
		{"slurm", `memory: 64`, "64G"},
		{"kubernetes", `claim: c`, "kubernetes.image"},
		{"kubernetes", `image: w`, "kubernetes.claim"},
		{"kubernetes", `image: w, claim: c, memory: 64m`, "64Gi"},
		{"kubernetes", `image: w, claim: c, hf_token_secret: hf_private`, "not the token itself"},
		{"kubernetes", `image: w, claim: c, tolerations: ["a:Never"]`, "kubectl taint"},
	} {
		_, err := resolveCluster(t, c[0], c[1])
		if said := fmt.Sprint(err); !strings.Contains(said, "line 2: ") || !strings.Contains(said, c[2]) || strings.Contains(said, "hf_private") {
			t.Errorf("%s: %v, want its place and %q", c[1], err, c[2])
		}
	}
}
