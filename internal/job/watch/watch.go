// Package watch meters inference servers from their own metrics, with nothing in the way of their
// requests. It records what each counted, and which cards each was on.
package watch

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/wattmark/wattmark/internal/bench/enginepage"
	"github.com/wattmark/wattmark/internal/job/service"
	"github.com/wattmark/wattmark/internal/job/watch/pods"
	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/replica"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/notice"
)

const (
	command = "watch"
	// surveyInterval is how often the pods are listed, and the cards joined to the replicas.
	surveyInterval = 5 * time.Second
	// longestStart is how long after its start a pod may first be listed as running.
	longestStart = 5 * time.Minute
)

// Options is a watch's settings, which the caller has checked.
type Options struct {
	Service service.Options
	// Replicas is those that the user named, each with the URL of its page. Header goes only to them.
	Replicas []replica.Server
	Header   http.Header
	// ListPods, if set, finds the replicas in their place.
	ListPods  func(context.Context) ([]pods.Server, error)
	Transport http.RoundTripper
	// Ready is called when it has begun to count.
	Ready func()
}

type watcher struct {
	Options
	service *service.Service
	past    past
	// listFailed says that the last listing of the pods did.
	listFailed bool

	mu      sync.Mutex
	watched map[string]*watched // by name; only the surveying goroutine changes the map
}

// Run meters, and serves wattmark's own routes on the listener, until ctx ends. It returns the last
// period's result, or nil if that could not be written.
func Run(ctx context.Context, listener net.Listener, o Options) (*result.Result, error) {
	defer listener.Close()
	o.Service.Command = command
	started := time.Now()
	found, err := firstPods(ctx, o)
	if err != nil {
		return nil, notice.BadInput{Err: err}
	}
	earlier := earlierPeriods(o.Service.Settings.ResultsDir)
	s, err := service.Start(ctx, o.Service)
	if err != nil {
		return nil, err
	}

	w := &watcher{Options: o, service: s, past: pastOf(earlier, s.Devices(), started), watched: map[string]*watched{}}
	w.add(ctx, w.named())
	w.changePods(ctx, found)
	stopSurvey := service.InBackground(ctx, w.survey)
	o.Ready()
	err = s.Serve(ctx, listener, nil)
	stopSurvey()
	var stopping sync.WaitGroup
	for _, r := range w.watched {
		stopping.Go(r.stop)
	}
	stopping.Wait()
	return s.Stop(), err
}

func firstPods(ctx context.Context, o Options) ([]pods.Server, error) {
	if o.ListPods == nil {
		return nil, nil
	}
	return o.ListPods(ctx)
}

func (w *watcher) named() (servers []*watched) {
	for _, server := range w.Replicas {
		name := server.Name()
		source := enginepage.Source{Replica: name, URL: server.URL, Model: server.Model, Header: w.Header, Transport: w.Transport}
		follower := enginepage.Follow(source, w.past.take(name, time.Time{}))
		servers = append(servers, &watched{Server: server, name: name, models: []string{server.Model}, followers: []*enginepage.Follower{follower}})
	}
	return servers
}

// add begins to follow servers. They come together, so that none is joined to cards as if it were alone.
func (w *watcher) add(ctx context.Context, servers []*watched) {
	w.mu.Lock()
	for _, r := range servers {
		w.watched[r.name] = r
	}
	w.mu.Unlock()
	w.read(context.WithoutCancel(ctx), servers...)
	for _, r := range servers {
		r.stop = service.InBackground(ctx, func(ctx context.Context) { w.follow(ctx, r) })
	}
}

func (w *watcher) survey(ctx context.Context) {
	for meter.Sleep(ctx, surveyInterval) == nil {
		if w.ListPods != nil {
			w.listPods(ctx)
		}
		w.mu.Lock()
		w.place()
		w.mu.Unlock()
	}
}

// listPods keeps to the pods that it knows while Kubernetes does not answer.
func (w *watcher) listPods(ctx context.Context) {
	found, err := w.ListPods(ctx)
	if err != nil && !w.listFailed && ctx.Err() == nil {
		w.Service.Log(fmt.Sprintf("New replicas will not be found, as %v", err))
	}
	w.listFailed = err != nil
	if err == nil {
		w.changePods(ctx, found)
	}
}

// changePods drops those that have gone, and adds the new.
func (w *watcher) changePods(ctx context.Context, found []pods.Server) {
	uids := map[string]string{}
	for _, pod := range found {
		uids[pod.Name] = pod.UID
	}
	for name, r := range w.watched {
		if r.PodUID != uids[name] {
			w.drop(r)
		}
	}

	var added []*watched
	for _, pod := range found {
		if w.watched[pod.Name] == nil {
			added = append(added, w.presume(pod))
		}
	}
	w.add(ctx, added)
	// One that is listed later, and is older than this, may have been counted before it was dropped.
	recently := time.Now().Add(-longestStart)
	if recently.After(w.past.until) {
		w.past.until = recently
	}
}

func (w *watcher) drop(r *watched) {
	r.stop()
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.watched, r.name)
	if !r.presumed {
		w.Service.Progress(r.name + " has gone")
	}
}

func (w *watcher) presume(pod pods.Server) *watched {
	server := replica.Server{Spec: replica.Spec{Namespace: pod.Namespace, Pod: pod.Pod}, PodUID: pod.UID}
	r := &watched{Server: server, name: pod.Name, presumed: true}
	history := w.past.take(pod.Name, pod.Started)
	for _, address := range pod.URLs {
		source := enginepage.Source{Replica: pod.Name, URL: address, Transport: w.Transport}
		r.followers = append(r.followers, enginepage.Follow(source, history))
	}
	return r
}
