package spec

import (
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/wattmark/wattmark/internal/secret"
)

// Cluster is where a study's runs are sent. It is stored with the study, so it names
// secrets and holds none.
type Cluster struct {
	Slurm      *Slurm      `json:"slurm,omitempty"`
	Kubernetes *Kubernetes `json:"kubernetes,omitempty"`
}

// Allocation is what each run asks a scheduler for. What is unset is left to the run's
// own needs, or to the cluster.
type Allocation struct {
	GPUs        *int   `json:"gpus,omitempty"`
	CPUs        int    `json:"cpus,omitempty"`
	Memory      string `json:"memory,omitempty"`
	TimeSeconds int    `json:"time_seconds,omitempty"`
}

// Slurm is the settings of a study's job arrays.
type Slurm struct {
	Allocation
	Partition   string `json:"partition,omitempty"`
	Account     string `json:"account,omitempty"`
	QOS         string `json:"qos,omitempty"`
	GPUType     string `json:"gpu_type,omitempty"`
	Constraint  string `json:"constraint,omitempty"`
	MaxParallel int    `json:"max_parallel,omitempty"`
	Exclusive   bool   `json:"exclusive,omitempty"`
	// Options are further arguments of sbatch, each --NAME or --NAME=VALUE.
	Options []string `json:"sbatch_options,omitempty"`
	Setup   string   `json:"setup,omitempty"`
}

// Kubernetes is the settings of a study's Jobs.
type Kubernetes struct {
	Allocation
	Context          string            `json:"context,omitempty"`
	Namespace        string            `json:"namespace,omitempty"`
	Image            string            `json:"image"`
	Program          string            `json:"program"`
	Claim            string            `json:"claim"`
	MountedAt        string            `json:"mounted_at,omitempty"`
	GPUResource      string            `json:"gpu_resource"`
	NodeSelector     map[string]string `json:"node_selector,omitempty"`
	Tolerations      []Toleration      `json:"tolerations,omitempty"`
	Labels           map[string]string `json:"labels,omitempty"`
	RuntimeClass     string            `json:"runtime_class,omitempty"`
	ServiceAccount   string            `json:"service_account,omitempty"`
	ImagePullSecrets []string          `json:"image_pull_secrets,omitempty"`
	HFTokenSecret    string            `json:"hf_token_secret,omitempty"`
	HFTokenKey       string            `json:"hf_token_key,omitempty"`
}

// Toleration lets a run onto nodes with a taint. With no Value or Effect, it takes any.
type Toleration struct {
	Key    string `json:"key"`
	Value  string `json:"value,omitempty"`
	Effect string `json:"effect,omitempty"`
}

const inSlurm, inKubernetes = "cluster.slurm.", "cluster.kubernetes."

func clusterKeys() []key {
	all := []key{
		word(inSlurm+"partition", "The partition, or several with commas between", nil),
		word(inSlurm+"account", "The account to charge", nil),
		word(inSlurm+"qos", "The quality of service", nil),
		word(inSlurm+"gpu_type", "The type in --gres=gpu:TYPE:N, such as a100", nil),
		word(inSlurm+"constraint", "The features that a node must have", nil),
		count(inSlurm+"max_parallel", "The most runs at once", nil, 1, maxConcurrency),
		toggle(inSlurm+"exclusive", "Share no node with other jobs", false),
		mapping(inSlurm+"sbatch_options", "Further long options of sbatch, as NAME: VALUE, or NAME: true for one that takes none. Those by which wattmark follows its jobs, such as job-name and output, are refused"),
		word(inSlurm+"setup", "Lines of bash to run first under set -e, such as module load apptainer. They are stored, so they may hold no credential", nil),

		word(inKubernetes+"context", "The kubectl context, in place of the one that is current at the first submission", nil),
		word(inKubernetes+"namespace", "The namespace, in place of the context's", nil),
		word(inKubernetes+"image", "Required: an image that holds wattmark, and needs no shell", nil),
		word(inKubernetes+"program", "The path of wattmark in its image, if it is not on PATH there", "wattmark"),
		word(inKubernetes+"claim", "Required: the volume claim for results and caches", nil),
		word(inKubernetes+"mounted_at", "Where this machine has the claim's volume, if it does; results are then copied from there", nil),
		word(inKubernetes+"gpu_resource", "The resource by which GPUs are requested", "nvidia.com/gpu"),
		mapping(inKubernetes+"node_selector", "The labels that a node must have"),
		words(inKubernetes+"tolerations", "Taints to tolerate, each KEY[=VALUE][:EFFECT]"),
		mapping(inKubernetes+"labels", "Further labels for the Jobs and their pods"),
		word(inKubernetes+"runtime_class", "The runtime class, where NVIDIA's is not the default", nil),
		word(inKubernetes+"service_account", "The pods' service account", nil),
		words(inKubernetes+"image_pull_secrets", "The Secrets by which images are pulled"),
		word(inKubernetes+"hf_token_secret", "The Secret that holds HF_TOKEN, as NAME, or NAME/KEY if its key is not HF_TOKEN", nil),
	}
	for _, in := range []string{inSlurm, inKubernetes} {
		all = append(all,
			count(in+"gpus", "GPUs for each run, in place of what its engine needs; 0 asks for none", nil, 0, 1024),
			count(in+"cpus", "CPUs for each run", nil, 1, 65536),
			word(in+"memory", "Memory for each run, with a unit: 64G on Slurm, 64Gi on Kubernetes", nil),
			word(in+"time", "The time limit of each run, such as 90m or 1:30:00, in place of one from its own timeouts; a bare number is minutes", nil))
	}
	return all
}

// cluster reads the settings of "slurm" or of "kubernetes".
func (r *resolver) cluster(kind string) Cluster {
	if kind == "slurm" {
		return Cluster{Slurm: r.slurm()}
	}
	return Cluster{Kubernetes: r.kubernetes()}
}

// line reads text that goes where a second line would be taken for something else.
func (r *resolver) line(path string) string {
	if strings.ContainsFunc(r.text(path), unicode.IsControl) {
		r.refuse(path, "%s has a line break or another control character; write it on one line", path)
	}
	return r.text(path)
}

// shaped reads text that must match a pattern, if it is given. It is not quoted back,
// since it may be a secret in the wrong place.
func (r *resolver) shaped(path, pattern, wanted string) string {
	value := r.text(path)
	if value != "" && !regexp.MustCompile(`^(`+pattern+`)$`).MatchString(value) {
		r.refuse(path, "%s is not understood; give %s", path, wanted)
	}
	return value
}

func holdsCredential(text string) bool { return secret.Text(text) != text }

// scalars reads a map whose values are single words, numbers or booleans.
func (r *resolver) scalars(path string) (values map[string]string) {
	for name, v := range as[map[string]any](r.get(path)) {
		switch v.(type) {
		case nil, []any, map[string]any:
			r.refuse(path, "each key under %s needs one value; write NAME: VALUE", path)
		}
		if values == nil {
			values = map[string]string{}
		}
		values[name] = fmt.Sprint(v)
		if holdsCredential(values[name]) {
			r.refuse(path, "%.40q under %s seems to hold a credential, and a cluster's jobs are stored for others to read; remove it", name, path)
		}
	}
	return values
}

func (r *resolver) allocation(in, memory string) Allocation {
	a := Allocation{CPUs: r.count(in + "cpus"), Memory: memory}
	if r.has(in + "gpus") {
		a.GPUs = new(r.count(in + "gpus"))
	}
	if r.has(in + "time") {
		a.TimeSeconds = limitSeconds(r.text(in + "time"))
		if a.TimeSeconds < 1 || a.TimeSeconds > 52*maxSeconds {
			r.refuse(in+"time", "%stime is %.40q; give a time of up to a year, such as 90m, 1:30:00 or 2-00:00:00", in, r.text(in+"time"))
		}
	}
	return a
}

var slurmTime = regexp.MustCompile(`^(?:(\d{1,6})-)?(\d{1,6}(?::\d{1,2}){0,2})$`)

// limitSeconds reads a duration, or any of the forms that sbatch --time takes. It is 0
// for anything else.
func limitSeconds(text string) int {
	m := slurmTime.FindStringSubmatch(text)
	if m == nil {
		d, _ := time.ParseDuration(text)
		return int(d.Seconds())
	}
	fields := strings.Split(m[2], ":")
	units := []int{3600, 60, 1}
	if m[1] == "" && len(fields) < len(units) { // minutes, or minutes:seconds
		units = units[1:]
	}
	days, _ := strconv.Atoi(m[1])
	seconds := days * 24 * 3600
	for i, field := range fields {
		n, _ := strconv.Atoi(field)
		seconds += n * units[i]
	}
	return seconds
}

var longOption = regexp.MustCompile(`^[a-z][a-z0-9-]+$`)

func (r *resolver) slurm() *Slurm {
	const in = inSlurm
	s := &Slurm{
		Allocation: r.allocation(in, r.shaped(in+"memory", `0|\d+[MGTmgt]`, "a whole number and M, G or T, such as 64G, or 0 for all of a node's")),
		Partition:  r.line(in + "partition"), Account: r.line(in + "account"), QOS: r.line(in + "qos"), Constraint: r.line(in + "constraint"),
		GPUType:     r.shaped(in+"gpu_type", `[\w.+-]+`, "one of the types that sinfo -o %G shows, with no count"),
		MaxParallel: r.count(in + "max_parallel"), Exclusive: r.flag(in + "exclusive"), Setup: r.text(in + "setup"),
	}
	if s.GPUType != "" && s.GPUs != nil && *s.GPUs == 0 {
		r.refuse(in+"gpu_type", "gpus: 0 asks for no GPU, and gpu_type for one of a type; keep one")
	}
	if holdsCredential(s.Setup) {
		r.refuse(in+"setup", "setup is stored with the study, and this one holds a token or a password; export it before wattmark runs, and the jobs inherit it")
	}
	// Jobs are found, logged and retried by way of these. sbatch takes any unique prefix of a name.
	ours := strings.Fields("array job-name output error open-mode no-requeue wrap wait test-only quiet clusters")
	if s.MaxParallel > 0 {
		ours = append(ours, "dependency")
	}
	options := r.scalars(in + "sbatch_options")
	for _, given := range slices.Sorted(maps.Keys(options)) {
		name := strings.ReplaceAll(strings.TrimPrefix(given, "--"), "_", "-")
		value := options[given]
		switch {
		case !longOption.MatchString(name) || strings.ContainsFunc(value, unicode.IsControl):
			r.refuse(in+"sbatch_options", "%.40q under sbatch_options is not understood; give an option's long name and a value on one line, as in reservation: NAME", given)
		case slices.ContainsFunc(ours, func(own string) bool { return strings.HasPrefix(own, name) }):
			r.refuse(in+"sbatch_options", "sbatch's --%s would keep wattmark from following its jobs; remove it", name)
		case value == "true":
			s.Options = append(s.Options, "--"+name)
		case value != "false":
			s.Options = append(s.Options, "--"+name+"="+value)
		}
	}
	return s
}

var taint = regexp.MustCompile(`^(\w[\w./-]*)(?:=([\w.-]*))?(?::(NoSchedule|PreferNoSchedule|NoExecute))?$`)

func (r *resolver) kubernetes() *Kubernetes {
	const in, name, aName = inKubernetes, `[a-z0-9][a-z0-9.-]*`, "a name as kubectl shows it, in small letters, digits and dashes"
	k := &Kubernetes{
		Allocation: r.allocation(in, r.shaped(in+"memory", `\d+(\.\d+)?[MGT]i?`, "a number and Mi, Gi or Ti, such as 64Gi")),
		Context:    r.line(in + "context"), Namespace: r.shaped(in+"namespace", name, aName),
		Image: r.shaped(in+"image", `\w\S*`, "an image's name, such as REGISTRY/wattmark:TAG"), Program: r.line(in + "program"),
		Claim: r.shaped(in+"claim", name, aName), GPUResource: r.shaped(in+"gpu_resource", name+`/[\w.-]+`, "a resource's name, such as amd.com/gpu"),
		NodeSelector: r.scalars(in + "node_selector"), Labels: r.scalars(in + "labels"), ImagePullSecrets: r.list(in + "image_pull_secrets"),
		RuntimeClass: r.shaped(in+"runtime_class", name, aName), ServiceAccount: r.shaped(in+"service_account", name, aName),
	}
	switch {
	case k.Image == "":
		r.refuse(in+"claim", "Kubernetes needs an image that holds wattmark; name it in %simage", in)
	case holdsCredential(k.Image):
		r.refuse(in+"image", "%simage seems to hold a credential; put that in a Secret, and name it in %[1]simage_pull_secrets", in)
	case k.Claim == "":
		r.refuse(in+"image", "Kubernetes needs a volume for the results; name its claim in %sclaim", in)
	}
	tokenSecret := r.shaped(in+"hf_token_secret", name+`(/[\w.-]+)?`, "the NAME or NAME/KEY of a Secret, and not the token itself")
	k.HFTokenSecret, k.HFTokenKey, _ = strings.Cut(tokenSecret, "/")
	at := r.line(in + "mounted_at")
	if at != "" {
		k.MountedAt, _ = filepath.Abs(r.locate(at)) // later commands may run in another folder
	}
	for _, text := range r.list(in + "tolerations") {
		m := taint.FindStringSubmatch(text)
		if m != nil {
			k.Tolerations = append(k.Tolerations, Toleration{Key: m[1], Value: m[2], Effect: m[3]})
		} else {
			r.refuse(in+"tolerations", "the toleration %.60q is not understood; write it as kubectl taint does, such as nvidia.com/gpu=present:NoSchedule", text)
		}
	}
	return k
}
