package testbench

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

const slurmConf = `ClusterName=bench
SlurmctldHost=node1(127.0.0.1)
SlurmUser=root
AuthType=auth/none
CredType=cred/none
# The least that it takes; a requeued job waits this long.
AuthInfo=cred_expire=5
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
MpiDefault=none
MailProg=/bin/true
StateSaveLocation=DIR/state
SlurmdSpoolDir=DIR/spool
SlurmctldPidFile=DIR/slurmctld.pid
SlurmdPidFile=DIR/slurmd.pid
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
ReturnToService=2
MaxArraySize=4
GresTypes=gpu
NodeName=node1 NodeAddr=127.0.0.1 CPUs=4 RealMemory=4096 Features=quiet,cool Gres=gpu:fake:2
PartitionName=main Nodes=node1 Default=YES
PartitionName=urgent Nodes=node1 PriorityTier=2
`

// slurmBoot is process 1 of the cluster's namespaces. When its input ends, with the test
// or with the test's process, so does everything in them. Slurm's look-up of a host needs
// an address besides loopback, which here leads nowhere.
const slurmBoot = `hostname node1
ip link set lo up
ip link add name near type veth peer name far
ip address add 192.0.2.1/24 dev near
ip link set near up
mknod gpu0 c 1 3
mknod gpu1 c 1 5
slurmctld -D &
slurmd -D -N node1 &
touch booted
read -r _`

// Slurm starts a real Slurm and returns a PATH on which sbatch, squeue, scancel, scontrol
// and sinfo reach it. Its one node, node1, has 4 CPUs and two pretended GPUs of the type
// fake; its partition is main; and an array holds at most 4 jobs.
//
// It takes orders from anyone, so it has a network of its own: jobs have a loopback, but
// not the test's. They see the same files, and have their own process ids.
func Slurm(t testing.TB) (env []string) {
	t.Helper()
	for _, name := range []string{"slurmctld", "slurmd", "ip"} {
		SlowProgram(t, name)
	}
	unshare := Program(t, "unshare")
	nsenter := Program(t, "nsenter")
	apart := []string{"--net", "--uts", "--pid", "--fork", "--kill-child", "--mount-proc"}
	if exec.CommandContext(t.Context(), unshare, append(apart, "true")...).Run() != nil {
		Missing(t, "the right to make namespaces")
	}
	dir := shortDir(t)
	conf := filepath.Join(dir, "slurm.conf")
	for _, name := range []string{"state", "spool", "bin"} {
		Must(t, os.Mkdir(filepath.Join(dir, name), 0o755))
	}
	Must(t, os.WriteFile(conf, []byte(strings.ReplaceAll(slurmConf, "DIR", dir)), 0o644))
	Must(t, os.WriteFile(filepath.Join(dir, "gres.conf"), []byte("Name=gpu Type=fake File="+dir+"/gpu[0-1]\n"), 0o644))

	var log bytes.Buffer
	boot := exec.CommandContext(t.Context(), unshare, append(apart, "sh", "-ec", slurmBoot)...)
	boot.Dir = dir
	boot.Env = append(os.Environ(), "SLURM_CONF="+conf)
	boot.Stdout = &log
	boot.Stderr = &log
	input, err := boot.StdinPipe()
	Must(t, err)
	boot.Cancel = input.Close
	boot.WaitDelay = 10 * time.Second
	Must(t, boot.Start())
	t.Cleanup(func() {
		_ = boot.Wait() // it reports the end of its input
		if t.Failed() {
			t.Logf("the end of Slurm's log:\n%s", log.Bytes()[max(0, log.Len()-3000):])
		}
	})

	bin := filepath.Join(dir, "bin")
	for _, name := range []string{"sbatch", "squeue", "scancel", "scontrol", "sinfo"} {
		script := fmt.Sprintf("#!/bin/sh\nSLURM_CONF='%s' exec %s --net=/proc/%d/ns/net %s \"$@\"\n", conf, nsenter, boot.Process.Pid, Program(t, name))
		Must(t, os.WriteFile(filepath.Join(bin, name), []byte(script), 0o755))
	}
	await(t, "Slurm's node", func(ctx context.Context) bool {
		// Before that file, the process may still be in this machine's network.
		if _, err := os.Stat(filepath.Join(dir, "booted")); err != nil {
			return false
		}
		out, _ := exec.CommandContext(ctx, filepath.Join(bin, "sinfo"), "--noheader", "--format=%T").Output()
		return strings.HasPrefix(string(out), "idle\n")
	})
	return []string{"PATH=" + bin + string(os.PathListSeparator) + os.Getenv("PATH")}
}

// PreemptSlurm takes the node from all that runs on it, by a short job of higher priority.
// env is what Slurm returned. The jobs come again some six seconds later.
func PreemptSlurm(t testing.TB, env []string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "sh", "-c", "sbatch --partition=urgent --cpus-per-task=4 --output=/dev/null --wrap=true")
	cmd.Env = env
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("sbatch: %v\n%s", err, out)
	}
}

// shortDir is a temporary folder without the test's name, to hold sockets.
func shortDir(t testing.TB) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "bench")
	Must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

func await(t testing.TB, what string, ready func(context.Context) bool) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	for ; !ready(ctx); time.Sleep(100 * time.Millisecond) {
		if ctx.Err() != nil {
			t.Fatalf("%s did not get ready", what)
		}
	}
}
