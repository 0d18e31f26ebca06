package proxy

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/wattmark/wattmark/internal/meter/replica"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/sim"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// cardsOf has a card for each model. With a namespace, each is in a pod of its model's name.
func cardsOf(namespace string, models ...string) (cards []sim.Options) {
	for _, model := range models {
		card := sim.DefaultOptions()
		card.Model = model
		card.Namespace = namespace
		if namespace != "" {
			card.Pod = model
		}
		cards = append(cards, card)
	}
	return cards
}

func (p *virtualProxy) name(replicas ...string) {
	for _, text := range replicas {
		spec, err := replica.Parse(text)
		testbench.Must(p.t, err)
		p.options.Replicas = append(p.options.Replicas, spec)
	}
}

// load has a client for each of the models send three requests, and returns the first one's last receipt.
func (p *virtualProxy) load(models ...string) gjson.Result {
	ids := make([]string, len(models))
	var clients sync.WaitGroup
	for i, model := range models {
		clients.Go(func() {
			for range 3 {
				ids[i], _ = p.send(http.MethodPost, chatPath, "red", chatBody(model, 100, 200))
			}
		})
	}
	clients.Wait()
	time.Sleep(3 * time.Second)
	return p.own("requests/" + ids[0])
}

// bypass sends the second card's server one long request that the proxy does not see.
func (p *virtualProxy) bypass(outputTokens int) {
	request := httptest.NewRequestWithContext(p.t.Context(), http.MethodPost, chatPath, strings.NewReader(chatBody("other", 100, outputTokens)))
	p.sims[1].Handler().ServeHTTP(httptest.NewRecorder(), request)
}

// trueJ is what a card drew in some periods.
func (p *virtualProxy) trueJ(card int, periods []*result.Result) float64 {
	return p.sims[card].Card.Energy(*periods[0].Window.Start, windowEnd(periods[len(periods)-1]))
}

func chargedJ(periods []*result.Result, model string) float64 {
	return usageOf(periods, result.Work, model) + usageOf(periods, result.Idle, model)
}

// checkSums fails unless each period's rows add up to its total, and all of them have so many requests.
func checkSums(t *testing.T, periods []*result.Result, requests int) {
	t.Helper()
	counted := 0
	for _, res := range periods {
		sum := 0.0
		for _, row := range res.Usage {
			counted += row.Requests
			if row.TotalJ.Estimate != nil {
				sum += row.TotalJ.Estimate.Value
			}
		}
		if res.Energy.TotalJ.Estimate == nil {
			t.Fatalf("the period from %s has no energy: %s", res.Window.Start, res.Energy.TotalJ.Reason)
		}
		near(t, "the sum of a period's rows", sum, res.Energy.TotalJ.Estimate.Value, rounding)
	}
	near(t, "the rows' requests", float64(counted), float64(requests), 0)
}

// checkUntold fails unless neither a receipt nor the periods give its model a figure, and both name the fix.
func checkUntold(t *testing.T, receipt gjson.Result, periods []*result.Result, fix string) {
	t.Helper()
	if got := receipt.Get("total_j").Raw; got != "null" {
		t.Errorf("the receipt has %s J", got)
	}
	reasons := []string{receipt.Get("reason").Str}
	for _, row := range periods[0].Usage {
		if row.Model != receipt.Get("model").Str || row.Requests == 0 {
			continue
		}
		if row.Kind != result.Untold {
			t.Errorf("got %+v", row)
		}
		reasons = append(reasons, row.TotalJ.Reason)
	}
	for _, reason := range reasons {
		if !strings.Contains(reason, fix) {
			t.Errorf("the reason is %q", reason)
		}
	}
}

func TestBehindAGatewayEachModelPaysForItsOwnCard(t *testing.T) {
	for name, replicas := range map[string][]string{
		"by index": {"127.0.0.1:9000,gpus=0", "127.0.0.1:9001/metrics,gpus=1"},
		"by pod":   {"127.0.0.1:9000,pod=big", "127.0.0.1:9001,pod=small,model=small"},
	} {
		t.Run(name, func(t *testing.T) {
			onVirtualNode(t, cardsOf("team", "big", "small", "spare"), func(t *testing.T, p *virtualProxy) {
				p.options.Roll = 4 * time.Second
				p.name(replicas...)
				p.start()
				receipt := p.load("small", "big", "big", "big", "big")

				began := receipt.Get("start").Time()
				ended := began.Add(time.Duration(receipt.Get("seconds").Num * float64(time.Second)))
				near(t, "a receipt", receipt.Get("total_j").Num, p.sims[1].Card.Energy(began, ended), 0.05)
				sum := p.metrics()
				near(t, "the accounts' joules", sum("usage_joules_total", ""), sum("energy_joules_total", ""), rounding)
				near(t, "the namespace's tokens", sum("usage_output_tokens_total", `replica_namespace="team"`), 15*200, 0)
				periods := p.periods()
				near(t, "the big model's energy", chargedJ(periods, "big"), p.trueJ(0, periods), 0.01)
				near(t, "the small model's energy", chargedJ(periods, "small"), p.trueJ(1, periods), 0.01)
				near(t, "the unused energy", usageOf(periods, result.Unused, ""), p.trueJ(2, periods), 0.01)
				checkSums(t, periods, 15)
			})
		})
	}
}

func TestWhatCannotBeToldApartHasNoFigure(t *testing.T) {
	for name, c := range map[string]struct {
		cards    []sim.Options
		replicas []string
		load     []string
		fix      string
	}{
		"two models on unnamed cards":   {cards: cardsOf("", "a", "b"), load: []string{"a", "b", "b"}, fix: "name each server's cards"},
		"two pods and no name":          {cards: cardsOf("team", "a", "b"), load: []string{"a"}, fix: "--replica URL,pod=NAME"},
		"two models at once on a card":  {cards: cardsOf("", "a"), load: []string{"a", "b"}, fix: "if one server runs them all"},
		"two replicas on a card":        {cards: cardsOf("", "a"), replicas: []string{"127.0.0.1:9000,gpus=0", "127.0.0.1:1,gpus=0,model=b"}, load: []string{"a", "b"}, fix: "give each replica its own"},
		"a model that no replica lists": {cards: cardsOf("", "a"), replicas: []string{"127.0.0.1:9000,gpus=0"}, load: []string{"b"}, fix: "model=NAME"},
	} {
		t.Run(name, func(t *testing.T) {
			onVirtualNode(t, c.cards, func(t *testing.T, p *virtualProxy) {
				p.name(c.replicas...)
				p.start()
				receipt := p.load(c.load...)
				periods := p.periods()
				checkUntold(t, receipt, periods, c.fix)
				checkSums(t, periods, 3*len(c.load))
			})
		})
	}
}

func TestOneServersModelsShareItsCard(t *testing.T) {
	for name, traffic := range map[string]func(*virtualProxy){
		"in turn": func(p *virtualProxy) {
			p.start()
			p.load("a")
			p.load("b")
		},
		"where one waits for the other": func(p *virtualProxy) {
			turn := make(chan struct{}, 1)
			p.upstream = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				turn <- struct{}{}
				defer func() { <-turn }()
				p.sim.Handler().ServeHTTP(w, r)
			})
			p.start()
			p.load("a", "b")
		},
		"at once, where it is named": func(p *virtualProxy) {
			p.name("127.0.0.1:8000,gpus=0")
			p.start()
			p.load("a", "b")
		},
	} {
		t.Run(name, func(t *testing.T) {
			onVirtualClock(t, func(t *testing.T, p *virtualProxy) {
				traffic(p)
				periods := p.periods()
				near(t, "one model's energy", usageOf(periods, result.Work, "a"), usageOf(periods, result.Work, "b"), 0.05)
				near(t, "the shared energy", usageOf(periods, result.Shared, ""), 0, 0)
				checkSums(t, periods, 6)
			})
		})
	}
}

func TestAProxyForOneReplicaDoesNotPayForTheNode(t *testing.T) {
	host, err := os.Hostname()
	testbench.Must(t, err)
	sidecar := cardsOf("team", "a", "b")
	sidecar[0].Pod = host
	for name, c := range map[string]struct {
		cards           []sim.Options
		neighbourTokens int
	}{
		"beside a card at rest":   {cardsOf("", "a", "b"), 0},
		"in its server's own pod": {sidecar, 600},
	} {
		t.Run(name, func(t *testing.T) {
			onVirtualNode(t, c.cards, func(t *testing.T, p *virtualProxy) {
				p.options.Roll = 10 * time.Second
				p.start()
				if c.neighbourTokens > 0 {
					go p.bypass(c.neighbourTokens)
				}
				p.load("a")
				time.Sleep(12 * time.Second) // a period with no requests
				periods := p.periods()
				near(t, "the model's energy", chargedJ(periods, "a"), p.trueJ(0, periods), 0.01)
				perToken := periods[0].Energy.JPerOutputToken
				if perToken.Estimate == nil {
					t.Fatal(perToken.Reason)
				}
				near(t, "its energy per token", perToken.Estimate.Value, p.trueJ(0, periods[:1])/float64(*periods[0].Requests.OutputTokens), 0.01)
				checkSums(t, periods, 3)
			})
		})
	}
}

func TestACardThatWorksForAnotherIsNoticed(t *testing.T) {
	onVirtualNode(t, cardsOf("", "a", "b"), func(t *testing.T, p *virtualProxy) {
		p.start()
		p.bypass(500)
		go p.bypass(500)
		receipt := p.load("a")
		checkUntold(t, receipt, p.periods(), "name each server's cards")
	})
}

func TestCardsThatWorkTogetherAreOneServers(t *testing.T) {
	onVirtualNode(t, cardsOf("", "a", "b"), func(t *testing.T, p *virtualProxy) {
		p.upstream = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			go p.bypass(200)
			p.sim.Handler().ServeHTTP(w, r)
		})
		p.start()
		p.load("a")
		periods := p.periods()
		near(t, "the model's energy", chargedJ(periods, "a"), p.trueJ(0, periods)+p.trueJ(1, periods), 0.01)
	})
}

func TestBehindASlowExporterEachStepIsSharedAmongItsRequests(t *testing.T) {
	card := sim.DefaultOptions()
	card.Refresh = 30 * time.Second
	onVirtualNode(t, []sim.Options{card}, func(t *testing.T, p *virtualProxy) {
		p.options.Roll = time.Minute
		p.start()
		time.AfterFunc(220*time.Second, func() { p.exporterDown.Store(true) })
		time.AfterFunc(260*time.Second, func() { p.exporterDown.Store(false) })
		var ids []string
		var trueJ, receiptsJ float64
		for began := time.Now(); time.Since(began) < 6*time.Minute; time.Sleep(13 * time.Second) {
			sent := time.Now()
			ids = append(ids, p.chat("", 100, 600))
			trueJ += p.sim.Card.Energy(sent, time.Now())
		}
		time.Sleep(2 * time.Minute)

		for _, id := range ids {
			receipt := p.own("requests/" + id)
			joules := receipt.Get("total_j").Num
			near(t, "the receipt "+receipt.Raw, joules, trueJ/float64(len(ids)), 0.5)
			receiptsJ += joules
		}
		near(t, "the receipts' energy", receiptsJ, trueJ, 0.1)
		if status := p.own("status"); status.Get("stale").Bool() {
			t.Errorf("the figures are stale at %s s", status.Get("age_s"))
		}
		periods := p.periods()
		near(t, "the requests' energy", usageOf(periods, result.Work, "sim"), trueJ, 0.1)
		checkSums(t, periods, len(ids))
		for i, res := range periods { // nothing shows how old the exporter's values are
			e := res.Energy.TotalJ.Estimate
			if truth := p.trueJ(0, periods[i:i+1]); truth < e.Low || truth > e.High {
				t.Errorf("period %d has %+v, and the truth is %g J", i, e, truth)
			}
		}
		t.Logf("of the truth, the receipts have %.3f and the rows %.3f", receiptsJ/trueJ, usageOf(periods, result.Work, "sim")/trueJ)
	})
}

func TestOllamasUnstreamedRequestsMayWaitForEachOther(t *testing.T) {
	onVirtualClock(t, func(t *testing.T, p *virtualProxy) {
		p.upstream = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			time.Sleep(time.Second)
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprint(w, `{"system_fingerprint":"fp_ollama","choices":[{"message":{"content":"x"}}],"usage":{"prompt_tokens":1,"completion_tokens":1}}`)
		})
		p.start()
		p.load("a")
		if receipt := p.load("a", "b"); receipt.Get("total_j").Num <= 0 {
			t.Errorf("got %s", receipt.Raw)
		}
	})
}
