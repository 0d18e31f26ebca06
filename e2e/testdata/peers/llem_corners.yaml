# Parts of studies, each of which wattmark must plan as LLenergyMeasure does.
an empty sweep: {sweep: {}}
pinned cards: {engine: vllm, study_execution: {gpu_indices: [2, 3]}, sweep: {task.max_output_tokens: [8, 16]}}
no merging: {study_execution: {deduplicate_equivalent: false}, sweep: {task.random_seed: [1, 1]}}
ranges:
  engine: vllm
  sweep:
    vllm.engine_params.max_num_seqs: {min: 8, max: 32, num: 4}
    vllm.engine_params.gpu_memory_utilization: {log: {min: 0.3, max: 0.9, num: 3}}
    task.max_input_tokens: {pow2: {min: 3, max: 9}}
a group before the axis that it overrides:
  sweep:
    transformers.precision:
      - {}
      - {transformers.engine_params.load_in_8bit: true, transformers.engine_params.dtype: float16}
    transformers.engine_params.dtype: [float32, bfloat16]
a list inside an argument:
  sweep:
    vllm.graphs:
      - vllm.engine_params.compilation_config: {cudagraph_capture_sizes: [1, 2, 4]}
      - vllm.engine_params.compilation_config: {mode: 0}
greedy decoding:
  sweep:
    transformers.sampling_params.do_sample: [true, false]
    transformers.sampling_params.temperature: [0.5, 1.0]
    transformers.sampling_params.top_k: [10, 20]
one beam:
  sweep:
    transformers.engine_params.num_beams: [1, 4]
    transformers.engine_params.length_penalty: [0.5, 2.0]
    transformers.engine_params.early_stopping: [true, false]
what Transformers refuses:
  sweep:
    transformers.engine_params.dtype: [float32, float16]
    transformers.engine_params.attn_implementation: [sdpa, flash_attention_2]
    transformers.engine_params.load_in_4bit: [true, false]
    transformers.engine_params.load_in_8bit: [true, false]
    transformers.engine_params.prompt_lookup_num_tokens: [0, 3]
    transformers.sampling_params.repetition_penalty: [0, 1.2]
what vLLM refuses:
  sweep:
    vllm.engine_params.max_num_seqs: [0, 64, 512]
    vllm.engine_params.max_num_batched_tokens: [256, 2048]
    vllm.engine_params.gpu_memory_utilization: [0.5, 1.5]
    vllm.sampling_params.presence_penalty: [1, 3]
    vllm.sampling_params.top_p: [0, 0.5]
what TensorRT-LLM refuses:
  sweep:
    tensorrt.engine_params.backend: [pytorch, trt]
    tensorrt.engine_params.tensor_parallel_size: [0, 2]
    tensorrt.building:
      - {}
      - tensorrt.engine_params.fast_build: true
      - tensorrt.engine_params.quant_config: {quant_algo: FP8}
      - tensorrt.engine_params.engine_path: engines/gpt2
two kinds of arrival:
  server: {traffic: {rate: 2, burstiness: 2}}
  sweep: {server.traffic.arrival: [poisson, gamma]}
presets: {engine: [transformers, vllm], sweep: {sampling_preset: [deterministic, creative]}}
