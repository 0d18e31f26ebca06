package cluster

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"path"
	"slices"
	"strings"
	"time"
)

// This file writes the Jobs.

// ClaimMount is where a pod has the volume claim.
const ClaimMount = "/mnt/wattmark"

const (
	programMount  = "/opt/wattmark-bin"
	installedName = "wattmark"
	mainContainer = "run"

	studyLabel = "wattmark/study"
	jobLabel   = "wattmark/job" // a Job's name, on it and on its pods

	// maxSpec is under Linux's 128 KiB for one variable.
	maxSpec = 120 << 10
	// keepEnded is how long an ended Job stays, to say why it ended. Its results stay for good.
	keepEnded = 7 * 24 * time.Hour
	// collectorLife ends a collector that a killed process has left.
	collectorLife = time.Hour
)

type object = map[string]any

// without drops the fields that have no value.
func without(o object) object {
	maps.DeleteFunc(o, func(_ string, v any) bool {
		switch v := v.(type) {
		case []object:
			return len(v) == 0
		case map[string]string:
			return len(v) == 0
		}
		return v == "" || v == 0
	})
	return o
}

// literal keeps Kubernetes from expanding $(NAME) in arguments and variables.
func literal(texts ...string) (escaped []string) {
	for _, text := range texts {
		escaped = append(escaped, strings.ReplaceAll(text, "$", "$$"))
	}
	return escaped
}

func variable(name, value string) object { return object{"name": name, "value": literal(value)[0]} }

func mount(volume, at string) object { return object{"name": volume, "mountPath": at} }

func jobName(l *ledger, b *batch, index int) string { return fmt.Sprint(l.name(b), "-", index) }

// job wraps a pod's own fields in those that all of ours have.
func (k *kubernetes) job(l *ledger, name string, spec, pod object, volumes ...object) object {
	labels := map[string]string{}
	maps.Copy(labels, k.Labels)
	maps.Copy(labels, map[string]string{"app.kubernetes.io/managed-by": "wattmark", studyLabel: l.ID, jobLabel: name})
	var tolerations, pullSecrets []object
	for _, t := range k.Tolerations {
		operator := "Equal"
		if t.Value == "" {
			operator = "Exists"
		}
		tolerations = append(tolerations, without(object{"key": t.Key, "operator": operator, "value": t.Value, "effect": t.Effect}))
	}
	for _, secret := range k.ImagePullSecrets {
		pullSecrets = append(pullSecrets, object{"name": secret})
	}
	maps.Copy(pod, object{
		"restartPolicy": "Never", "tolerations": tolerations, "imagePullSecrets": pullSecrets,
		"serviceAccountName": k.ServiceAccount, "automountServiceAccountToken": false,
		// A Service called vllm would otherwise set VLLM_PORT, which the engine reads.
		"enableServiceLinks": false,
		"volumes":            append(volumes, object{"name": "claim", "persistentVolumeClaim": object{"claimName": k.Claim}}),
	})
	spec["template"] = object{"metadata": object{"labels": labels}, "spec": without(pod)}
	return object{"apiVersion": "batch/v1", "kind": "Job", "metadata": without(object{"name": name, "namespace": k.Namespace, "labels": labels}), "spec": spec}
}

// helper is a container of wattmark's own image. It states its needs, as a quota may demand.
func (k *kubernetes) helper(name string, volume object, args ...string) object {
	small := object{"cpu": "500m", "memory": "256Mi"}
	return object{
		"name": name, "image": k.Image, "command": literal(append([]string{k.Program, "node"}, args...)...),
		"volumeMounts": []object{volume}, "resources": object{"requests": small, "limits": small},
		"terminationMessagePolicy": "FallbackToLogsOnError",
	}
}

func (k *kubernetes) runJob(l *ledger, b *batch, t Task) object {
	return k.job(l, jobName(l, b, t.Index), object{
		// The first rule that fits decides. That leaves the retries for pods that a node turned away.
		"podFailurePolicy": object{"rules": []object{
			{"action": "Ignore", "onPodConditions": []object{{"type": "DisruptionTarget", "status": "True"}}},
			{"action": "FailJob", "onExitCodes": object{"operator": "NotIn", "values": []int{0}}},
		}},
		"backoffLimit": 3, "ttlSecondsAfterFinished": int(keepEnded.Seconds()),
	}, object{
		// The pod's deadline and not the Job's, which would count the wait for a GPU.
		"activeDeadlineSeconds": int(math.Ceil(t.limit(k.Allocation).Seconds())),
		// So that the worker is not process 1, which must reap an engine's orphans.
		"shareProcessNamespace": true, "terminationGracePeriodSeconds": 60,
		"nodeSelector": k.NodeSelector, "runtimeClassName": k.RuntimeClass,
		"initContainers": []object{k.helper("install", mount("program", programMount), "install", programMount)},
		"containers":     []object{k.worker(l, t)},
	}, object{"name": "program", "emptyDir": object{}}, object{"name": "shm", "emptyDir": object{"medium": "Memory", "sizeLimit": "8Gi"}})
}

func (k *kubernetes) worker(l *ledger, t Task) object {
	env := []object{
		variable(TaskVariable, string(t.Spec)),
		variable("HF_HOME", path.Join(ClaimMount, "cache", "huggingface")), variable("WATTMARK_CACHE", path.Join(ClaimMount, "cache", "wattmark")),
		variable("NVIDIA_DRIVER_CAPABILITIES", "compute,utility"), // utility brings NVML
	}
	if t.gpus(k.Allocation) == 0 { // CUDA's images say all, which is other people's cards
		env = append(env, variable("NVIDIA_VISIBLE_DEVICES", "void"))
	}
	if k.HFTokenSecret != "" {
		env = append(env, object{"name": "HF_TOKEN", "valueFrom": object{"secretKeyRef": object{"name": k.HFTokenSecret, "key": cmp.Or(k.HFTokenKey, "HF_TOKEN")}}})
	}
	field := "command"
	if t.KeepEntrypoint {
		field = "args"
	}
	return object{
		"name": mainContainer, "image": cmp.Or(t.Image, k.Image), "env": env,
		field: literal(path.Join(programMount, installedName), "node", "work", "--into", path.Join(ClaimMount, l.Folder, t.folder())),
		// Requests default to limits.
		"resources":                object{"limits": without(object{k.GPUResource: t.gpus(k.Allocation), "cpu": k.CPUs, "memory": k.Memory})},
		"volumeMounts":             []object{mount("claim", ClaimMount), mount("program", programMount), mount("shm", "/dev/shm")},
		"terminationMessagePolicy": "FallbackToLogsOnError",
	}
}

// collectorJob idles beside the claim. It is a Job so that it removes itself, and has no
// node selector so that it need not wait for a GPU's node.
func (k *kubernetes) collectorJob(l *ledger, name string) object {
	claim := mount("claim", ClaimMount)
	claim["readOnly"] = true
	return k.job(l, name, object{"backoffLimit": 0, "activeDeadlineSeconds": int(collectorLife.Seconds()), "ttlSecondsAfterFinished": 60},
		object{"containers": []object{k.helper(mainContainer, claim, "wait")}})
}

func checkSpecs(tasks []Task) error {
	if i := slices.IndexFunc(tasks, func(t Task) bool { return len(t.Spec) > maxSpec }); i >= 0 {
		return fmt.Errorf("the settings of run %d are over %d KiB, which a pod's environment cannot hold; move long values into files on the claim", tasks[i].Index, maxSpec>>10)
	}
	return nil
}
