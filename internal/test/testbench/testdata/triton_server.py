"""triton_server.py FOLDER HTTP_PORT GRPC_PORT lays out models in FOLDER, and becomes the real Triton.

See testbench.Triton. Inputs and outputs have the names, types and shapes of the back ends that the models imitate.
"""

import os
import shutil
import sys
import sysconfig
from dataclasses import dataclass
from pathlib import Path

# By name, the type and the size. A size of -1 is free.
Tensors = dict[str, tuple[str, int]]


def switches(*names: str) -> Tensors:
    return dict.fromkeys(names, ("BOOL", 1))


COUNTING = switches("stream", "exclude_input_in_output", "return_num_input_tokens", "return_num_output_tokens")
VLLM = {"text_input": ("STRING", 1), "sampling_parameters": ("STRING", 1), **COUNTING, **switches("return_finish_reason")}
LLMAPI = {
    "text_input": ("STRING", -1),
    "sampling_param_max_tokens": ("INT32", 1),
    "sampling_param_temperature": ("FP32", 1),
    "sampling_param_stop": ("STRING", -1),
    "sampling_param_seed": ("UINT64", 1),
    **switches("streaming", "sampling_param_exclude_input_from_output", "return_finish_reason", "stop"),
}
COMPILED = {"text_input": ("STRING", 1), "max_tokens": ("INT32", 1), "temperature": ("FP32", 1), **switches("stream")}
ENSEMBLE = {
    **COMPILED,
    **COUNTING,
    "min_tokens": ("INT32", 1),
    "end_id": ("INT32", 1),
    "seed": ("UINT64", 1),
    "stop_words": ("STRING", -1),
}
OUTPUTS = {
    "text_output": ("STRING", -1),
    "finish_reason": ("STRING", -1),
    "cumulative_logprob": ("FP32", -1),
    "num_input_tokens": ("UINT32", 1),
    "num_output_tokens": ("UINT32", -1),
}


@dataclass
class Model:
    inputs: Tensors
    max_batch_size: int = 0
    decoupled: bool = True
    accumulate_tokens: str = "${accumulate_tokens}"  # as in a template that was left unfilled


MODELS = {
    "vllm": Model(VLLM),
    "llmapi": Model(LLMAPI),
    "llmapi_unstreamed": Model(LLMAPI, decoupled=False),
    "ensemble": Model(ENSEMBLE, max_batch_size=8),
    "ensemble_echoing": Model({**COMPILED, "min_length": ("UINT32", 1)}, max_batch_size=8),
    "bls_accumulating": Model(COMPILED, max_batch_size=8, accumulate_tokens="True"),
}


def config(model: Model) -> str:
    lines = [
        'backend: "python"',
        f"max_batch_size: {model.max_batch_size}",
        f"model_transaction_policy {{ decoupled: {model.decoupled} }}",
        "instance_group { kind: KIND_CPU }",
        f'parameters {{ key: "accumulate_tokens" value {{ string_value: "{model.accumulate_tokens}" }} }}',
    ]
    for name, (kind, size) in model.inputs.items():
        optional = name not in ("text_input", "max_tokens")
        lines.append(f'input {{ name: "{name}" data_type: TYPE_{kind} dims: {size} optional: {optional} }}')
    for name, (kind, size) in OUTPUTS.items():
        lines.append(f'output {{ name: "{name}" data_type: TYPE_{kind} dims: {size} }}')
    return "\n".join(lines)


def main(folder: Path, http_port: str, grpc_port: str) -> None:
    triton = Path(sysconfig.get_path("purelib"), "pytriton", "tritonserver")
    stub = triton / "python_backend_stubs" / sysconfig.get_python_version() / "triton_python_backend_stub"
    backend = folder / "backends" / "python"
    backend.mkdir(parents=True)
    for file in [stub, *(triton / "backends" / "python").iterdir()]:
        (backend / file.name).symlink_to(file)
    models = folder / "models"
    for name, model in MODELS.items():
        (models / name / "1").mkdir(parents=True)
        shutil.copy(Path(__file__).with_name("triton_model.py"), models / name / "1" / "model.py")
        (models / name / "config.pbtxt").write_text(config(model))
    # The stub embeds Python, which takes the environment of the first python3 on PATH.
    os.environ["PATH"] = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]
    os.environ["LD_LIBRARY_PATH"] = sysconfig.get_config_var("LIBDIR")
    server = triton / "bin" / "tritonserver"
    flags = [
        f"--model-repository={models}",
        f"--backend-directory={backend.parent}",
        "--http-address=127.0.0.1",
        f"--http-port={http_port}",
        "--grpc-address=127.0.0.1",
        f"--grpc-port={grpc_port}",
        "--grpc-header-forward-pattern=x-.*|authorization",
        "--allow-metrics=false",
        "--disable-auto-complete-config",  # it would start each model twice
    ]
    os.execv(server, [server, *flags])


main(Path(sys.argv[1]), sys.argv[2], sys.argv[3])
