// Package metricsfile writes the file that tells a DCGM exporter what to collect.
package metricsfile

import (
	"fmt"
	"strings"

	"github.com/wattmark/wattmark/internal/sensor/dcgm"
)

// Text is a metrics file that has the exporter collect what wattmark reads.
// Its comments hold the command that starts the exporter with it. It asks for the counter and
// instant power only if the cards are known to bear being polled.
func Text(bearPolling bool) string {
	var file strings.Builder
	file.WriteString(`# Save this as wattmark-dcgm.csv, and start the exporter on each GPU node:
#
#   docker run -d --rm --gpus all --cap-add SYS_ADMIN -p 127.0.0.1:9400:9400 \
#     -e DCGM_EXPORTER_INTERVAL=33 -e NODE_NAME="$(hostname)" \
#     -v "$PWD/wattmark-dcgm.csv:/etc/dcgm-exporter/wattmark.csv:ro" \
#     nvcr.io/nvidia/k8s/dcgm-exporter:4.5.3-4.8.2-distroless \
#     -f /etc/dcgm-exporter/wattmark.csv
#
# To read it from another host, give -p the node's address in place of 127.0.0.1.
# Without a container: dcgm-exporter --collect-interval 33 -f wattmark-dcgm.csv
# It needs DCGM 4: an older exporter stops at a name that it does not know.
#
# The profiling fields are commented out, as NVIDIA holds them invalid at an interval
# under 100 ms. For SM use, PCIe traffic and a MIG slice's activity, uncomment them
# and give an interval of 107, which places the energy's updates less well.
#
# On some cards each read of the energy counter or of instant power makes the counter
# lose energy: over half of it at this interval.
`)
	if bearPolling {
		file.WriteString("# The cards where this file was written lost none. Use it only for cards like those.\n")
	} else {
		file.WriteString("# So both are commented out, and energy comes from mean power, which blurs short work.\n" +
			"# wattmark doctor --dcgm-config leaves them in when it is run beside cards that lose none.\n")
	}
	for _, f := range dcgm.Fields() {
		if strings.HasPrefix(f.Name, "DCGM_FI_PROF_") || f.Disturbs() && !bearPolling {
			file.WriteString("# ")
		}
		fmt.Fprintf(&file, "%s, %s, %s\n", f.Name, f.Kind, f.Help)
	}
	return file.String()
}
