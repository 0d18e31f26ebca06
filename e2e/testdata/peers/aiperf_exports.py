"""Reads a folder of wattmark's exports with AIPerf's own models.

It prints each energy metric as AIPerf's code works it out from the file's joules and counts.
"""

import json
import sys
from pathlib import Path

from aiperf.common.models.export_models import JsonExportData
from aiperf.common.models.record_models import MetricRecordInfo
from aiperf.metrics.energy_efficiency_analyzer import _VENDOR_METRICS, EnergyEfficiencyAnalyzer, _result
from aiperf.metrics.metric_registry import MetricRegistry

folder = Path(sys.argv[1])
concurrency = int(sys.argv[2])
text = (folder / "profile_export_aiperf.json").read_text()
JsonExportData.model_validate_json(text)
for line in (folder / "profile_export.jsonl").read_text().splitlines():
    MetricRecordInfo.model_validate_json(line)

summary = json.loads(text)


def average(tag: str) -> float:
    return float(summary[tag]["avg"])


nvidia = _VENDOR_METRICS["nvidia"]
joules = average("nvidia_total_gpu_energy")
watts = joules / average("benchmark_duration")
results = [
    _result(nvidia["total_energy"], joules),
    _result(nvidia["average_power"], watts),
    _result(nvidia["total_power"], watts),
    *EnergyEfficiencyAnalyzer._energy_ratio_metrics(joules, average, concurrency, nvidia),
    *EnergyEfficiencyAnalyzer._per_watt_metrics(watts, average, nvidia),
]
assert len(results) == len(nvidia), "AIPerf has an energy metric that is not worked out here"
metrics = {result.tag: {"unit": result.unit, "avg": result.avg} for result in results}
for tag in set(MetricRegistry.all_tags()) & summary.keys() - metrics.keys():
    metric = MetricRegistry.get_class(tag)
    metrics[tag] = {"unit": str(metric.display_unit or metric.unit), "avg": average(tag)}
json.dump(metrics, sys.stdout)
