package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"slices"
	"time"
)

// This file brings results from the claim. They cannot come as a pod's log, which is
// rotated at 10 MB, so a pod idles beside the claim while kubectl exec streams them.

func (k *kubernetes) Collect(ctx context.Context, tasks []Task) error {
	if err := checkFolders(tasks); err != nil {
		return err
	}
	if err := k.checkMount(); err != nil {
		return err
	}
	if len(tasks) == 0 {
		return nil
	}
	var l *ledger
	err := editLedger(ctx, k.dir, func(current *ledger) error {
		l = current
		// Status has called these ended, and so they must not start later.
		_, err := k.stop(ctx, l, (*job).hopeless)
		return err
	})
	if err != nil || len(l.Batches) == 0 {
		return err
	}
	pack := func(w io.Writer, folders []string) error {
		return Pack(w, filepath.Join(k.MountedAt, l.Folder), folders)
	}
	if k.MountedAt == "" {
		name := fmt.Sprintf("wattmark-%s-collect-%s", l.ID, newID())
		defer func() {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), checkTime)
			defer cancel()
			_ = k.remove(ctx, l, name) // or else its deadline does
		}()
		pod, err := k.startCollector(ctx, l, name)
		if err != nil {
			return err
		}
		pack = func(w io.Writer, folders []string) error {
			args := []string{"exec", pod, "--container=" + mainContainer, "--", k.Program, "node", "pack", "--", path.Join(ClaimMount, l.Folder)}
			return k.kubectl(l, append(args, folders...)...).stream(ctx, w)
		}
	}
	for some := range slices.Chunk(tasks, perCall) {
		var folders []string
		for _, t := range some {
			folders = append(folders, t.folder())
		}
		err := ctx.Err()
		if err == nil {
			err = receive(k.dir, folders, func(w io.Writer) error { return pack(w, folders) })
		}
		if err != nil {
			return fmt.Errorf("not all results were collected (%w); they are still in %s on the claim %s, so run wattmark study collect again", err, l.Folder, k.Claim)
		}
	}
	return nil
}

// startCollector returns the name of its pod, once that runs.
func (k *kubernetes) startCollector(ctx context.Context, l *ledger, name string) (string, error) {
	if err := k.create(ctx, l, []object{k.collectorJob(l, name)}); err != nil {
		return "", err
	}
	deadline := time.Now().Add(patience)
	for pause := 100 * time.Millisecond; ; pause = min(2*pause, 2*time.Second) {
		select {
		case <-ctx.Done():
			return "", ctx.Err()
		case <-time.After(pause):
		}
		all, err := k.list(ctx, l, jobLabel+"="+name)
		if err != nil {
			return "", err
		}
		switch state := all[name].state(); {
		case state.Phase == Running && all[name].pod.Status.Phase == "Running":
			return all[name].pod.Metadata.Name, nil
		case state.Phase == Ended || state.Phase == "" || time.Now().After(deadline):
			return "", errors.New(because("the pod that collects results did not start", state.Detail) +
				"; check cluster.kubernetes.image and .program, and that any node can mount the claim, then run wattmark study collect")
		}
	}
}
