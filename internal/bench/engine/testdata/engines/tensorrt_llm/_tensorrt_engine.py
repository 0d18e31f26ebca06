import tensorrt_llm


class LLM(tensorrt_llm.LLM):
    names = tensorrt_llm.LLM.names + " enable_build_cache quant_config"
