package watch

import (
	"context"
	"io"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/wattmark/wattmark/internal/job/watch/pods"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
)

const quickRefresh = 100 * time.Millisecond

// watchLoad watches for half a minute in which the pods are under load.
func watchLoad(n *node, o Options, loaded ...string) *result.Result {
	stop := n.watch(o)
	var clients []func()
	for i, pod := range loaded {
		clients = append(clients, n.load(pod, time.Duration(1+2*i)*time.Second))
	}
	time.Sleep(30 * time.Second)
	for _, stopClient := range clients {
		stopClient()
	}
	return stop()
}

func TestEachReplicaHasItsOwnCardsAndTokens(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := newNode(t, t.TempDir(), quickRefresh)
		n.add("a", "big")
		n.add("b", "small")
		n.add("training", "none")
		res := watchLoad(n, n.options("a,pod=a", "b,gpus=1"), "a", "b")

		equal(t, "servers", len(res.Servers), 2)
		for i, s := range res.Servers {
			truth := n.truth(s.Replica, res)
			equal(t, s.Replica+"'s requests", s.Counted[journal.RequestCount], truth.Requests)
			equal(t, s.Replica+"'s tokens", s.Counted[journal.OutputCount], truth.OutputTokens)
			holds(t, s.Replica+"'s joules per token", s.JPerOutputToken, truth.EnergyJ/float64(truth.OutputTokens))
			holds(t, s.Model+"'s joules", res.ServedModels[i].TotalJ, truth.EnergyJ)
			equal(t, s.Model+"'s interval is its card's", *res.ServedModels[i].TotalJ.Estimate, *res.Energy.Devices[i].TotalJ.Estimate)
		}
	})
}

func TestReplicasThatShareACard(t *testing.T) {
	for _, second := range []string{"big", "small"} {
		synctest.Test(t, func(t *testing.T) {
			n := newNode(t, t.TempDir(), quickRefresh)
			n.add("a", "big")
			n.add("b", second)
			res := watchLoad(n, n.options("a,gpus=0", "b,gpus=0"), "a", "b")

			equal(t, "a replica has a figure", res.Servers[0].JPerOutputToken.Estimate != nil, false)
			equal(t, "tokens", *res.Requests.OutputTokens, n.truth("a", res).OutputTokens+n.truth("b", res).OutputTokens)
			equal(t, "beside "+second+", big has a figure", res.ServedModels[0].JPerOutputToken.Estimate != nil, second == "big")
		})
	}
}

func TestALoneReplicaIsNotChargedForTheNode(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := newNode(t, t.TempDir(), quickRefresh)
		n.add("a", "big")
		n.add("b", "small")
		res := watchLoad(n, n.options("a"), "a", "b")
		nullFor(t, "the replica", res.Servers[0].JPerOutputToken, "gpus=")
		nullFor(t, "the period", res.Energy.JPerOutputToken, "gpus=")
	})
}

func TestAPageThatCannotBeReadLosesNoToken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := newNode(t, t.TempDir(), quickRefresh)
		n.add("a", "big")
		time.AfterFunc(10*time.Second, func() { n.fail("a", io.ErrUnexpectedEOF) })
		time.AfterFunc(25*time.Second, func() { n.fail("a", nil) })
		res := watchLoad(n, n.options("a"), "a")
		truth := n.truth("a", res)
		equal(t, "tokens", *res.Requests.OutputTokens, truth.OutputTokens)
		holds(t, "joules per token", res.Energy.JPerOutputToken, truth.EnergyJ/float64(truth.OutputTokens))
	})
}

func TestTokensThatAreStillUnreadGiveNoWrongFigure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := newNode(t, t.TempDir(), quickRefresh)
		n.add("a", "big")
		time.AfterFunc(10*time.Second, func() { n.fail("a", io.ErrUnexpectedEOF) })
		res := watchLoad(n, n.options("a"), "a")
		nullFor(t, "joules per token", res.Energy.JPerOutputToken, "could not be read")
	})
}

func TestAModelHasNoFigureWhileOneOfItsReplicasIsUnread(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := newNode(t, t.TempDir(), quickRefresh)
		n.add("a", "big")
		n.add("b", "big")
		n.fail("b", io.ErrUnexpectedEOF)
		res := watchLoad(n, n.options("a,pod=a", "b,pod=b,model=big"), "a", "b")
		nullFor(t, "the model", res.ServedModels[0].JPerOutputToken, "metrics of b")
	})
}

func TestPodsComeAndGo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := newNode(t, t.TempDir(), quickRefresh)
		listed := func(pod string) pods.Server {
			return pods.Server{Name: "team/" + pod, Namespace: "team", Pod: pod, UID: pod, URLs: []string{"http://sidecar/metrics", "http://" + pod + "/metrics"}}
		}
		n.add("old", "big")
		stopOld := n.load("old", time.Second)
		time.Sleep(10 * time.Second)
		stopOld()
		before := n.sims["old"].Truth(time.Now(), time.Now()).OutputTokens
		n.add("new", "small")

		var running atomic.Pointer[[]pods.Server]
		running.Store(&[]pods.Server{listed("old"), listed("training")})
		o := n.options()
		o.ListPods = func(context.Context) ([]pods.Server, error) { return *running.Load(), nil }
		stop := n.watch(o)
		stopOld = n.load("old", time.Second)
		time.Sleep(10 * time.Second)
		stopOld()
		running.Store(&[]pods.Server{listed("new")})
		time.Sleep(10 * time.Second)
		stopNew := n.load("new", time.Second)
		time.Sleep(10 * time.Second)
		stopNew()
		res := stop()

		equal(t, "servers", len(res.Servers), 2)
		equal(t, "the old pod's tokens", res.Servers[0].Counted[journal.OutputCount], n.truth("old", res).OutputTokens-before)
		equal(t, "the new pod's tokens", res.Servers[1].Counted[journal.OutputCount], n.truth("new", res).OutputTokens)
		for _, row := range res.Usage {
			if row.Model != "" {
				equal(t, row.Replica+"'s namespace", row.Namespace, "team")
				equal(t, row.Replica+"'s cards", len(row.Devices), 1)
			}
		}
	})
}

func TestARestartedWatchCountsEachTokenOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := newNode(t, t.TempDir(), quickRefresh)
		n.add("a", "big")
		run := func() func() *result.Result {
			o := n.options("a")
			o.Service.Settings.Roll = 10 * time.Second
			return n.watch(o)
		}
		stop := run()
		stopClient := n.load("a", 100*time.Millisecond)
		for i, lasts := range []time.Duration{25 * time.Second, 100 * time.Millisecond, 7300 * time.Millisecond, 3 * time.Second} {
			time.Sleep(lasts)
			if i == 2 {
				stop()
			} else {
				n.kill(stop, t.TempDir())
			}
			time.Sleep(4 * time.Second)
			stop = run()
		}
		stopClient()
		made := n.truth("a", stop()).OutputTokens

		var byServer, byUsage int
		for _, res := range earlierPeriods(n.dir) {
			for _, s := range res.Servers {
				byServer += s.Counted[journal.OutputCount]
			}
			for _, row := range res.Usage {
				byUsage += row.OutputTokens
			}
		}
		equal(t, "the servers' tokens", byServer, made)
		equal(t, "the usage's tokens", byUsage, made)
	})
}
