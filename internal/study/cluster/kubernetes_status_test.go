package cluster

import (
	"fmt"
	"testing"
	"time"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

// These are states that the pretended node never reports.
func TestAPodsTroubleIsPutIntoWords(t *testing.T) {
	const failed = `{"conditions": [{"type": "Failed", "status": "True", "reason": "BackoffLimitExceeded"}]}`
	waiting := func(reason string, since time.Duration) string {
		return fmt.Sprintf(`{"phase": "Pending", "startTime": %q, "containerStatuses": [{"state": {"waiting": {"reason": %q, "message": "why"}}}]}`,
			time.Now().Add(-since).Format(time.RFC3339), reason)
	}
	for _, c := range []struct {
		job, pod string
		want     State
	}{
		{failed, `{"phase": "Failed", "containerStatuses": [{"state": {"terminated": {"exitCode": 137, "reason": "OOMKilled"}}}]}`, State{Ended, "out of memory (OOMKilled)"}},
		{failed, `{"phase": "Failed", "reason": "UnexpectedAdmissionError", "message": "no healthy devices"}`, State{Ended, "UnexpectedAdmissionError: no healthy devices"}},
		{failed, `{"phase": "Failed"}`, State{Ended, "BackoffLimitExceeded"}},
		{`{}`, `{"phase": "Pending", "conditions": [{"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": "0/3 nodes"}]}`, State{Queued, "Unschedulable: 0/3 nodes"}},
		{`{}`, waiting("ErrImagePull", time.Minute), State{Queued, "the image cannot be pulled: why"}},
		{`{}`, waiting("InvalidImageName", 0), State{Ended, "the image cannot be pulled: why"}},
		{`{}`, waiting("CreateContainerConfigError", time.Hour), State{Ended, "the container cannot be made: why"}},
		{`{}`, waiting("PodInitializing", time.Hour), State{Phase: Queued}},
	} {
		all, err := parseJobs(fmt.Appendf(nil, `{"items": [{"kind": "Job", "status": %s}, {"kind": "Pod", "status": %s}]}`, c.job, c.pod))
		testbench.Must(t, err)
		if got := all[""].state(); got != c.want {
			t.Errorf("%s is %v, want %v", c.pod, got, c.want)
		}
	}
}
