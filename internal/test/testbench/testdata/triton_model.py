"""A model for Triton's Python back end that answers as an LLM back end does, and has a word for a token.

Its inputs say which back end it imitates. See testbench.Triton.
"""

import json
import threading
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
import triton_python_backend_utils as triton

# A reply ends by itself after so many tokens, unless it is told to go on.
NATURAL_LENGTH = 40
FINAL = triton.TRITONSERVER_RESPONSE_COMPLETE_FINAL

# The values of each input, or the one value of each output.
Inputs = dict[str, list[Any]]
Outputs = dict[str, Any]


def generate(most: int, least: int, streamed: bool, stride: int) -> Iterator[tuple[int, int, str]]:
    """Yield for each response its new tokens, the tokens so far, and the finish reason."""
    length = min(most, max(least, NATURAL_LENGTH))
    ends = range(1, length, stride) if streamed else range(0)
    sent = 0
    for end in ends:
        yield end - sent, end, "None"
        sent = end
    yield length - sent, length, "length" if length == most else "stop"


def vllm(given: dict[str, Any]) -> Iterator[Outputs]:
    """Each response has the text and the count of its own tokens, of which there may be several."""
    sampling = json.loads(given.get("sampling_parameters", "{}"))
    streamed = given.get("stream", False)
    echo = "" if streamed or given.get("exclude_input_in_output") else given["text_input"]
    for new, _, reason in generate(sampling.get("max_tokens", 16), sampling.get("min_tokens", 0), streamed, stride=2):
        yield {"text_output": echo + " word" * new, "num_output_tokens": new, "finish_reason": reason}


def llmapi(given: dict[str, Any]) -> Iterator[Outputs]:
    """Each response has all the text so far, and nothing is counted."""
    if given.get("stop"):
        raise ValueError("the input stop cancels a request, and needs its id")
    streamed = given.get("streaming", False)
    echo = "" if streamed or given.get("sampling_param_exclude_input_from_output") else given["text_input"]
    for _, so_far, reason in generate(given.get("sampling_param_max_tokens", 32), 0, streamed, stride=1):
        yield {"text_output": echo + " word" * so_far, "finish_reason": reason}


def compiled(given: dict[str, Any], accumulate: bool) -> Iterator[Outputs]:
    """TensorRT-LLM's ensemble and tensorrt_llm_bls, up to its release 1.2."""
    streamed = given.get("stream", False)
    echo = "" if streamed or given.get("exclude_input_in_output") else "<s> " + given["text_input"]
    least = given.get("min_tokens", given.get("min_length", 0))
    for new, so_far, _ in generate(given["max_tokens"], least, streamed, stride=1):
        yield {"text_output": echo + " word" * (so_far if accumulate else new), "num_output_tokens": new}


def response(outputs: Outputs) -> Any:
    tensors = [triton.Tensor("cumulative_logprob", np.array([-0.5], np.float32))]
    for name, value in outputs.items():
        tensors.append(triton.Tensor(name, np.array([value], np.object_ if isinstance(value, str) else np.uint32)))
    return triton.InferenceResponse(tensors)


def failure(error: Exception) -> Any:
    return triton.InferenceResponse([], error=triton.TritonError(str(error)))


def read_inputs(request: Any) -> Inputs:
    inputs = {}
    for tensor in request.inputs():
        values = tensor.as_numpy().ravel().tolist()
        inputs[tensor.name()] = [v.decode() if isinstance(v, bytes) else v for v in values]
    return inputs


class TritonPythonModel:
    def initialize(self, args: dict[str, str]) -> None:
        config = json.loads(args["model_config"])
        self.declared = {tensor["name"] for tensor in config["input"]}
        self.decoupled = triton.using_decoupled_model_transaction_policy(config)
        self.accumulate = config["parameters"]["accumulate_tokens"]["string_value"] == "True"

    def execute(self, requests: list[Any]) -> list[Any] | None:
        if not self.decoupled:
            return [self.answer(request) for request in requests]
        for request in requests:
            threading.Thread(target=self.stream, args=(request, request.get_response_sender())).start()
        return None

    def answer(self, request: Any) -> Any:
        if read_inputs(request).get("streaming") == [True]:
            return failure(ValueError("a model must be decoupled to stream"))
        return response(next(self.outputs(request)))

    def stream(self, request: Any, sender: Any) -> None:
        try:
            for outputs in self.outputs(request):
                # vLLM and llmapi mark their last response as final. The compiled back end follows it with the mark alone.
                if outputs.get("finish_reason", "None") != "None":
                    sender.send(response(outputs), FINAL)
                    return
                sender.send(response(outputs))
            sender.send(flags=FINAL)
        except ValueError as error:
            sender.send(failure(error), FINAL)

    def outputs(self, request: Any) -> Iterator[Outputs]:
        inputs = read_inputs(request)
        headers = json.loads(request.parameters())
        given = {name: values[0] for name, values in inputs.items()}
        prompt = given["text_input"]
        if prompt == "inspect":
            yield {"text_output": json.dumps({**inputs, **headers}, sort_keys=True)}
            return
        if "sampling_parameters" in self.declared:
            reply = vllm(given)
        elif "sampling_param_max_tokens" in self.declared:
            reply = llmapi(given)
        else:
            reply = compiled(given, self.accumulate)
        for outputs in reply:
            outputs["num_input_tokens"] = len(prompt.split())
            yield {name: value for name, value in outputs.items() if name == "text_output" or given.get("return_" + name)}
            if prompt == "fail":
                raise ValueError("out of memory for " + headers.get("authorization", "anyone"))
            while prompt == "hang" and not request.is_cancelled():
                time.sleep(0.01)
